"""Main content, in any language and with no help from class names."""

import pytest

from tests.workers.page.helpers import PROSE, markdown, read
from workers.page.model import MODEL_FILE

LANGUAGES = {
    "German": (
        "Der Hafen wurde im Frühjahr ausgebaggert, und einen Monat später fuhr die erste Fähre. ",
        "Weitere Meldungen",
    ),
    "Russian": (
        "Гавань углубили весной, и уже через месяц первый паром вышел в рейс по расписанию. ",
        "Другие новости",
    ),
    "Chinese": ("港口在春天完成了疏浚，一个月后第一艘渡轮开始航行。", "更多新闻"),
    "Arabic": (
        "جرى تعميق الميناء في الربيع، وبعد شهر واحد أبحرت العبارة الأولى في موعدها. ",
        "أخبار أخرى",
    ),
    "Thai": ("ท่าเรือถูกขุดลอกในฤดูใบไม้ผลิ และเรือข้ามฟากลำแรกออกเดินทางในอีกหนึ่งเดือนต่อมา ", "ข่าวอื่น"),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_an_article_is_told_from_its_menus_in_any_language(language):
    sentence, label = LANGUAGES[language]
    menu = (
        "<div><ul>"
        + "".join(f"<li><a href=/{n}>{label} {n}</a>" for n in range(12))
        + "</ul></div>"
    )
    article = "".join(f"<p>{sentence * 2}{n}</p>" for n in range(5))

    text = read(f"<div>{menu}<div><h1>{sentence[:12]}</h1>{article}</div>{menu}</div>").text

    assert text.count(sentence.strip()) == 10
    assert label not in text


@pytest.mark.parametrize(
    "content", ["Hi", "<h1>Hi</h1>", "<p>Hi</p>", "<ul><li><a href=a>Hi</a></ul>"]
)
def test_a_short_page_is_still_a_page(content):
    assert "Hi" in markdown(content)


def test_a_short_article_loses_its_boilerplate_and_nothing_else():
    page = markdown(
        "<nav><a href=/>Home</a> <a href=/a>About</a></nav>"
        "<div class=cookie-banner>We value your privacy. <button>Accept all cookies</button></div>"
        "<article><h1>Tides</h1><p>High water is at noon.</p><ul><li>Bring boots</ul></article>"
        "<footer>© The harbour</footer>"
    )

    assert page == "# Tides\n\nHigh water is at noon.\n\n- Bring boots"


def test_a_page_that_is_a_list_of_links_keeps_them():
    items = "".join(f"<li><a href=v{n}>Version {n}</a>" for n in range(40))

    assert markdown(f"<h1>Releases</h1><p>{PROSE}</p><ul>{items}</ul>").count("[Version") == 40


def test_the_model_is_small():
    assert MODEL_FILE.stat().st_size < 1_000_000


def test_a_page_that_is_only_a_menu_is_that_menu():
    assert markdown("<nav><a href=/a>Site map</a></nav>") == "[Site map](https://example.org/a)"


def test_an_unclosed_menu_does_not_swallow_the_page():
    assert PROSE in markdown(f"<nav><a href=/>Home</a><main><p>{PROSE}</p></main>")


def test_a_list_of_links_that_the_last_sentence_announces_is_kept():
    names = " ".join(f"name{a}{b}" for a in "abcdef" for b in "abcdef")
    links = "".join(f"<li><a href=/{n}>Fees, part {n}</a>" for n in range(4))
    html = (
        f"<meta property=og:type content=article><div class='{names}'><h1>Tides</h1>"
        f"{f'<p>{PROSE}</p>' * 6}<p>{PROSE} For more, see:</p><ul>{links}</ul></div>"
    )

    assert "Fees, part 3" in read(html).text
