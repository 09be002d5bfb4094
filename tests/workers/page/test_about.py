"""Who wrote a page, and when."""

import pytest

from tests.workers.page.helpers import PROSE, read

LD = '<script type="application/ld+json">{}</script>'


@pytest.mark.parametrize(
    ("markup", "date"),
    [
        ('<meta property="article:published_time" content="2024-03-09T23:10-08:00">', "2024-03-09"),
        ('<meta name="citation_date" content="2024/3/9">', "2024-03-09"),
        (LD.format('{"@type": "NewsArticle", "datePublished": "2024-03-09"}'), "2024-03-09"),
        ('<time itemprop="datePublished" datetime="2024-03-09">Saturday</time>', "2024-03-09"),
        ('<meta name="pubdate" content="2024-13-45">', None),
        (LD.format('{"review": {"@type": "Review", "datePublished": "2024-03-09"}}'), None),
        ('<p itemprop=comment><time itemprop=datePublished datetime="2024-03-09"></time>', None),
    ],
)
def test_the_date_is_the_pages_own(markup, date):
    assert read(f"{markup}<p>{PROSE}</p>").published_at == date


@pytest.mark.parametrize(
    ("names", "holder", "byline"),
    [(["Desk"], "", "Desk"), (["Pilot", "Crew"], "", ""), (["Crew"], "itemprop=comment", "")],
)
def test_a_replier_is_not_the_author(names, holder, byline):
    posts = (f"<div {holder}><p itemprop=author><b itemprop=name>{n}</b></p></div>" for n in names)
    assert read(f"<p>{PROSE}</p>{''.join(posts)}").byline == byline
