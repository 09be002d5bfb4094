"""A PDF's structure: headings, paragraphs, links, form values, margins and hidden text."""

import random
import re
import zlib
from itertools import count
from types import SimpleNamespace

import pytest

from protocol.errors import Failure
from tests.support.frugal import ALLOW_LOOPBACK, mcp_client
from tests.support.site import Response, Site, redirect
from tests.workers.page.helpers import pdf, pdf_of_streams, read
from workers.page.pdf import reader

BODY = "The harbour office opens at nine and closes when the last boat is in."


def text(words, y=700, x=72, size=10, font="F1", setup=""):
    return f"q {setup} BT /{font} {size} Tf {x} {y} Td ({words}) Tj ET Q\n"


def lines(*rows, y=700, **options):
    return "".join(text(row, y - 12 * n, **options) for n, row in enumerate(rows))


def document(*pages, bookmarks=(), **options):
    """A bookmark is a title, a page from 1, and a height."""
    streams = [zlib.compress(page.encode("cp1252")) for page in pages]
    if bookmarks:
        root = 5 + 2 * len(pages)
        options["catalog"] = f"/Outlines {root} 0 R"
        options["more"] = [f"<< /First {root + 1} 0 R >>"] + [
            f"<< /Title ({title}) /Dest [{3 + 2 * page} 0 R /XYZ 0 {y} 0] /Next {root + n} 0 R >>"
            for n, (title, page, y) in enumerate(bookmarks, 2)
        ]
    return pdf_of_streams(streams, **options)


def markdown(*pages, **options):
    return read(document(*pages, **options)).markdown


def test_headings_are_ranked_by_their_type():
    page = read(
        document(
            text("Harbour guide", 740, size=20)
            + text("Fees", 710, size=14)
            + lines(BODY, BODY, y=690)
            + text("Visitors", 650, font="Bold")
            + text(BODY, 630)
            + text("A warning in bold.", 600, font="Bold")
        )
    )

    assert [(s.title, s.level) for s in page.sections] == [
        ("Harbour guide", 1),
        ("Fees", 2),
        ("Visitors", 3),
    ]
    assert page.markdown[page.sections[2].start :].startswith(f"### Visitors\n\n{BODY}")


def test_a_bookmark_marks_its_line_or_is_put_in_where_it_points():
    page = text("1.2 Fees") + text("Ten pounds.", 680) + text("Ask at the gate.", 500)

    assert markdown(page, bookmarks=[("Fees", 1, 712), ("Keys", 1, 515)]) == (
        "# 1.2 Fees\n\nTen pounds.\n\n# Keys\n\nAsk at the gate."
    )


def test_wrapped_lines_are_joined_and_short_ones_are_not():
    page = lines(BODY[:-1], "and moored.") + lines("Harbour Office", "North Quay", y=600)

    assert markdown(page) == f"{BODY[:-1]} and moored.\n\nHarbour Office  \nNorth Quay"


def test_lists_and_code_keep_their_shape():
    page = lines("- Ropes", "- Fenders") + text("if tide:", 650, font="Mono")
    page += text("sail *= 2", 638, x=96, font="Mono")

    assert markdown(page) == "- Ropes\n- Fenders\n\n```\nif tide:\n    sail *= 2\n```"


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_page_that_is_shown_turned_reads_the_same(rotation):
    page = text("Fees", 730, size=16) + lines("Harbour Office", "North Quay", "Gate 2")

    assert markdown(page, page=f"/Rotate {rotation}") == markdown(page)


def test_text_is_not_taken_for_markup():
    assert markdown(text("# <b> [a]\\(b\\)")) == r"\# \<b> [a]\(b)"


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("See https://example.org/tide-", "tables now", "/tide-tables"),
        ("Write to harbour-", "office@example.org", "harbour-office@"),
        ("Pass the option --dry-", "run to it", "--dry-run"),
        ("The Anglo-", "French line", "Anglo-French"),
        ("A deep-water berth and a deep-", "water quay", "deep-water quay"),
        ("For a harbour, set HAR-", "BOUR_PATH now", "HARBOUR_PATH"),
        ("Open the file tide-", "log_2 now", "tide-log_2"),
        ("A well-", "known berth", "well-known"),
        ("Mind the naviga-", "tion lights", "navigation"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_if_it_is_real(first, second, joined):
    assert joined in markdown(lines(first, second))


@pytest.mark.parametrize(
    ("base", "script", "rise", "written"),
    [
        ("10", "1.5", 4, "10^1.5"),
        ("2", "n+1", 4, "2^(n+1)"),
        ("2", "nd", 4, "2nd"),
        ("CO", "2", -2, "CO2"),
        ("x", "i", -2, "x_i"),
    ],
)
def test_raised_and_lowered_text_is_marked(base, script, rise, written):
    shown = f"/F1 10 Tf (Take {base}) Tj /F1 7 Tf {rise} Ts ({script}) Tj /F1 10 Tf 0 Ts ( now) Tj"

    assert read(document(f"BT 72 700 Td {shown} ET")).text == f"Take {written} now"


def test_the_line_after_a_lowered_letter_is_no_superscript():
    shown = "(T) Tj 5 -2.5 Td (E) Tj 5.4 2.5 Td (X sets the rest) Tj"

    assert markdown(f"BT /F1 10 Tf 72 700 Td {shown} ET") == "TEX sets the rest"


def test_a_link_is_in_the_markdown_and_in_links():
    link = "<< /Subtype /Link /Rect [{}] /A << /S /URI /URI ({}) >> >>".format
    annotations = link("90 696 137 710", "https://example.org/t") + link(
        "70 696 89 710", "javascript:go"
    )
    page = read(document(text("See tide tables."), page=f"/Annots [{annotations}]"))

    assert page.markdown == "See [tide tables](https://example.org/t)."
    assert page.links == ["https://example.org/t"]


def test_form_values_stand_beside_their_labels():
    fields = [
        "/FT /Tx /V (Marigold) /Rect [150 695 300 712]",
        "/FT /Ch /Ff 131072 /Opt [[(n) (North)] [(s) (South)]] /V (s) /Rect [150 655 300 672]",
        "/FT /Btn /V /Y /AS /Y /AP << /N << /Y 4 0 R >> >> /Rect [56 618 68 630]",
        "/FT /Tx /V (Left at noon) /Rect [72 540 300 574]",
        "/FT /Tx /V (unseen) /F 2 /Rect [320 695 400 712]",
        "/FT /Tx /V (password) /Ff 8192 /Rect [320 655 400 672]",
    ]
    references = " ".join(f"{7 + n} 0 R" for n in range(len(fields)))
    page = text("Ship:") + text("Quay:", 660) + text("Paid", 620) + text("Your notes:", 580)

    assert markdown(
        page,
        catalog=f"/AcroForm << /Fields [{references}] >>",
        page=f"/Annots [{references}]",
        more=[f"<< /Subtype /Widget /T (f{n}) {field} >>" for n, field in enumerate(fields)],
    ) == ("Ship: Marigold\n\nQuay: South\n\n☒ Paid\n\nYour notes: Left at noon")


IMAGE = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID ff> EI Q "


@pytest.mark.parametrize(
    ("drawn", "is_kept"),
    [
        (text("Extra", 600, setup="1 g"), False),
        (text("Extra", 600, setup="0 0 0 0 k"), False),
        (text("Extra", 600, setup="3 Tr"), False),
        (text("Extra", 700, setup="3 Tr"), False),
        (text("Extra", 600, size=1), False),
        (text("Extra", 6000, setup="0.1 0 0 0.1 0 0 cm"), False),
        (text("Extra", 900), False),
        (text("Extra", x=-200), False),
        ("0 0 612 650 re f 1 g 0 0 612 650 re f " + text("Extra", 600) + "0 g ", False),
        ("60 590 200 30 re f " + text("Extra", 600, setup="1 g"), True),
        (IMAGE + text("Extra", 600, setup="3 Tr"), True),
        (text("Extra", 600, setup="1 g 1 Tr"), True),
        (text("Extra", 60, x=7, size=1, setup="10 0 0 10 0 0 cm"), True),
    ],
)
def test_only_text_that_can_be_seen_is_read(drawn, is_kept):
    shown = markdown(drawn + text(BODY))

    assert ("Extra" in shown) == is_kept and BODY in shown


def test_running_lines_are_dropped_after_their_first_copy():
    pages = [
        text("Draft for the board", 760) + text(f"{BODY} {n}") + text(f"Page {n} of 5", 30)
        for n in range(1, 6)
    ]
    shown = markdown(*pages)

    assert shown.count("Draft for the board") == 1 and "of 5" not in shown
    assert shown.count(BODY) == 5


def test_lines_that_only_look_alike_stay():
    totals = [40, 55, 40, 12, 40]
    pages = [
        text(f"Invoice {n}", 760) + text(BODY) + text(f"Total: {total}", 30)
        for n, total in enumerate(totals, 1)
    ]
    shown = markdown(*pages)

    assert all(f"Invoice {n}" in shown for n in range(1, 6))
    assert shown.count("Total: ") == len(totals)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_arabic_is_read_in_its_own_order_however_it_is_drawn(order):
    names = " ".join(f"/uni{ord(letter):04X}" for letter in "بحرمين")
    font = (
        "/Resources << /Font << /A << /Type /Font /Subtype /Type1 /BaseFont /Naskh /FirstChar 48"
        f" /LastChar 70 /Widths [{'500 ' * 23}] /Encoding << /Differences [65 {names}] >> >> >> >>"
    )
    words = [
        text("CBA", x=140, font="A"),
        text("12", x=125, font="A"),
        text("FED", x=105, font="A"),
    ]

    assert markdown("".join(words[n] for n in order), page=font) == "بحر 12 مين"


def test_no_visible_word_is_lost_wherever_it_is_drawn():
    rng = random.Random(7)
    for _ in range(40):
        words = [f"w{n}x" for n in range(rng.randrange(1, 60))]
        drawn = [
            text(
                rng.choice(["", "- ", "1. "]) + word + rng.choice(["", ".", " -"]),
                rng.randrange(20, 770, 6),
                rng.randrange(20, 500, 40),
                rng.choice([6, 10, 10, 18]),
                rng.choice(["F1", "Bold", "Mono"]),
            )
            for word in words
        ]
        page = read(document("".join(drawn), bookmarks=[("w1x", 1, 400), ("Other", 1, 300)]))

        assert all(word in page.text and word in page.markdown for word in words)


MANUAL = document(
    *(text(f"Leaf {n} of the manual.") for n in range(1, 2401)),
    bookmarks=[("Start", 1, 792), ("Tides", 1500, 792), ("Winds", 1502, 792)],
)


def test_a_page_past_the_end_of_a_long_pdf_is_refused():
    with pytest.raises(Failure, match="no page 2,401: its last is 2,400"):
        read(MANUAL, url="https://example.org/manual.pdf#page=2401")


async def test_a_long_pdf_is_read_by_range_through_mcp():
    with Site() as site:
        site.routes["/manual"] = Response(MANUAL, "application/pdf")
        site.routes["/moved"] = redirect("/manual")
        async with mcp_client(ALLOW_LOOPBACK) as client:

            async def extract(path, **arguments):
                arguments["url"] = site.url(path)
                return (await client.call_tool("frugal__extract", arguments)).structured_content

            one = await extract("/manual#page=1500")
            near = await extract("/manual#page=1498-1499")
            assert one["markdown"].strip() == "[Page 1500]\n\n# Tides\n\nLeaf 1500 of the manual."
            assert near["markdown"].count("Leaf") == 2 and site.paths.count("/manual") == 1

            start = await extract("/manual", formats=["markdown", "outline"])
            assert "Leaf 1 of" in start["markdown"] and "Leaf 101 " not in start["markdown"]
            assert "only pages 1 to 100 of the PDF's 2400" in str(start)
            assert "Tides (#page=1500)" in [each["title"] for each in start["outline"]]

            named = await extract("/manual", focus="Tides")
            assert "[Page 1500]\n\n# Tides\n\nLeaf 1500 of" in named["markdown"]

            first = await extract("/manual#page=2090-2110", max_chars=500)
            rest = await extract("/manual#page=2090-2110", offset=first["next_offset"])
            both = first["markdown"] + rest["markdown"]
            assert both.count("Leaf") == 21 and "Leaf 2110" in both

            section = (await extract("/manual#tides"))["markdown"]
            assert section.startswith("[Page 1500]\n\n# Tides") and "Leaf 1501" in section
            focused = (await extract("/manual", focus='"Leaf 57 of"', max_chars=200))["markdown"]
            assert "[Page 57]\n\nLeaf 57 of" in focused and len(focused) <= 200
            assert "Leaf 777" in (await extract("/moved#page=777"))["markdown"]


@pytest.mark.parametrize(
    ("fragment", "first", "last"), [("", 1, 8), ("#page=12", 12, 19), ("#page=28", 23, 30)]
)
def test_a_slow_pdf_gives_the_pages_read_in_time(monkeypatch, fragment, first, last):
    monkeypatch.setattr(reader, "time", SimpleNamespace(monotonic=count().__next__))
    body = pdf(*[f"Leaf {n}" for n in range(1, 31)])

    page = read(body, url=f"https://example.org/a.pdf{fragment}")

    assert page.text == "\n\n".join(f"[Page {n}]\n\nLeaf {n}" for n in range(first, last + 1))
    assert page.is_part and f"only pages {first} to {last} of the PDF's 30" in page.warnings[0]


async def test_focus_searches_all_of_a_long_pdf_and_offsets_still_line_up():
    with Site() as site:
        site.routes["/manual"] = Response(MANUAL, "application/pdf")
        async with mcp_client(ALLOW_LOOPBACK) as client:

            async def extract(**arguments):
                arguments["url"] = site.url("/manual")
                return (await client.call_tool("frugal__extract", arguments)).structured_content

            start = await extract(max_chars=300)
            found = await extract(focus="what is on leaf 2222?")
            rest = await extract(offset=start["next_offset"], max_chars=300)

    assert "[Page 2222]" in found["markdown"] and "Leaf 2222 of the manual." in found["markdown"]
    assert "all of the PDF's 2400 pages were searched" in str(found["warnings"])
    assert "only pages" not in str(found["warnings"])
    shown = start["markdown"].count("Leaf")
    assert f"Leaf {shown + 1} of" in rest["markdown"] and "changed" not in str(rest["warnings"])


def test_a_search_reads_the_matching_pages_under_their_own_headings():
    pages = [text(f"Leaf {n}.") for n in range(1, 10)]
    pages[1], pages[6] = text("Mooring is free."), text("Boats are moored here.")
    body = document(*pages, bookmarks=[("Fees", 1, 792), ("Berths", 5, 792)])

    page = read(body, url="https://example.org/a.pdf#search=mooring")

    assert page.is_part and page.markdown.split("\n\n") == [
        *("[Page 2]", "# Fees (continued)", "Mooring is free.", "[Page 3]", "Leaf 3."),
        *("[Page 7]", "# Berths (continued)", "Boats are moored here.", "[Page 8]", "Leaf 8."),
    ]
    assert "none matches" in read(body, url="https://example.org/a.pdf#search=zebra").warnings[0]


def test_a_search_that_runs_out_of_time_says_how_far_it_came(monkeypatch):
    monkeypatch.setattr(reader, "time", SimpleNamespace(monotonic=count().__next__))

    page = read(pdf(*[f"Leaf {n}" for n in range(1, 31)]), url="https://example.org/a#search=5")

    assert "Leaf 5" in page.text
    assert page.warnings[0].startswith("only the first 8 of the PDF's 30 pages were searched")


def test_code_whose_tokens_are_centred_in_wide_columns_gains_no_spaces():
    def listing(line, y):
        """As LaTeX's `listings` sets it: letters 6 points wide, in columns of 7.5."""
        drawn = ""
        for token in re.finditer(r"\w+|\S", line):
            pad = 1.5 * len(token[0]) / (len(token[0]) + 1)
            letters = f" {-100 * pad:.0f} ".join(f"({letter})" for letter in token[0])
            drawn += f"BT /Mono 10 Tf {72 + 7.5 * token.start() + pad} {y} Td [{letters}] TJ ET\n"
        return drawn

    code = ["#!/usr/bin/make -f", "clean:", "    rm -f build-stamp debian/files.new"]
    page = text(BODY, 730) + "".join(listing(line, 700 - 12 * n) for n, line in enumerate(code))

    assert markdown(page) == "\n".join([BODY, "", "```", *code, "```"])


def test_a_slide_footer_that_counts_the_pages_is_dropped():
    slides = [text(f"Point {n}.") + text(f"Harbour talk {n} / 5", 20) for n in range(1, 6)]

    assert markdown(*slides, title="Harbour talk") == "\n\n".join(
        f"[Page {n}]\n\nPoint {n}." for n in range(1, 6)
    )


@pytest.mark.parametrize(
    ("font", "code", "glyph", "after", "shown"),
    [
        ("CMSY10", 0x36, "negationslash", "= b", "a ≠ b"),
        ("CMSY10", 0x62, "floorleft", "b", "a ⌊b"),
        ("CMEX10", 0x58, "summationdisplay", "b", "a ∑b"),
        ("CMEX10", 0x52, "integraltext", "b", "a ∫b"),
        ("CMMI10", 0x60, "lscript", "b", "a ℓb"),
        ("CMSY10", 0x52, "R", "b", "a Rb"),
    ],
)
def test_a_symbol_of_tex_is_not_read_as_its_code(font, code, glyph, after, shown):
    symbols = (
        f"<< /Type /Font /Subtype /Type3 /BaseFont /{font} /FirstChar {code} /LastChar {code}"
        f" /FontBBox [0 0 500 700] /FontMatrix [.001 0 0 .001 0 0] /CharProcs << /{glyph} 7 0 R >>"
        f" /Widths [500] /Encoding << /Differences [{code} /{glyph}] >> >>"
    )
    page = f"BT /F1 10 Tf 72 700 Td (a ) Tj /S 10 Tf <{code:02x}> Tj /F1 10 Tf ({after}) Tj ET"
    fonts = f"/Resources << /Font << /F1 3 0 R /S {symbols} >> >>"
    box = "500 0 0 0 500 700 d1 0 0 500 700 re f"
    drawing = f"<< /Length {len(box)} >>\nstream\n{box}\nendstream"

    assert read(document(page, page=fonts, more=[drawing])).text == shown


def test_labels_around_a_plotted_line_are_no_table():
    grid = "".join(
        f"100 {500 + 50 * n} m 400 {500 + 50 * n} l {100 + 100 * n} 500 m {100 + 100 * n} 650 l S\n"
        for n in range(4)
    )
    labels = "".join(
        text(f"{x}{y}0", 620 - 50 * y, 130 + 100 * x) for y in range(3) for x in range(3)
    )
    line = "110 510 m 160 600 l 210 540 l 260 630 l 310 560 l 390 640 l S\n"

    assert "| 000 | 100 | 200 |" in markdown(grid + labels)
    chart = markdown(grid + labels + line)
    assert "|" not in chart and "220" in chart


@pytest.mark.parametrize(
    ("rules", "second_at", "shown"),
    [
        ([(88.6, 700.2, 3.6)], 92.2, "tide_log"),
        ([(88.6, 700.2, 3), (92.2, 700.2, 3)], 95.2, "tide__log"),
        ([(88.6, 700.2, 3.6)], 97, "tide_ log"),
        ([(93.4, 700.2, 3.6)], 97, "tide _log"),
        ([(88.6, 703, 3.6)], 92.2, "tide log"),  # a dash of a drawing
        ([(84, 699, 4)], 92.2, "tide log"),  # an underline
        ([(88.6, 700.2, 12)], 101, "tide log"),  # a blank to fill in
    ],
)
def test_an_underscore_may_be_drawn_as_a_rule(rules, second_at, shown):
    drawn = "".join(f"{x} {y} {width} 0.4 re f\n" for x, y, width in rules)

    assert read(document(text("tide") + drawn + text("log", x=second_at))).text == shown


def in_bitmap_font(rows, narrow=250):
    widths = " ".join(str(narrow if chr(code) in "il.,()" else 500) for code in range(128))
    names = " ".join(f"/a{code}" for code in range(128))
    glyphs = " ".join(f"/a{code} 7 0 R" for code in range(128) if code != 32)
    font = (
        "<< /Type /Font /Subtype /Type3 /FirstChar 0 /LastChar 127 /FontBBox [0 0 200 700]"
        f" /FontMatrix [.001 0 0 .001 0 0] /CharProcs << {glyphs} >> /Widths [{widths}]"
        f" /Encoding << /Differences [0 {names}] >> >>"
    )
    box = "500 0 0 0 200 700 d1 0 0 200 700 re f"
    return markdown(
        text(BODY, 750) + lines(*rows, font="T"),
        page=f"/Resources << /Font << /F1 3 0 R /T {font} >> >>",
        more=[f"<< /Length {len(box)} >>\nstream\n{box}\nendstream"],
    ).removeprefix(f"{BODY}\n\n")


@pytest.mark.parametrize(
    ("codes", "shown"),
    [
        (
            r"The \034rst o\036ce: \020berths 1\0255\021 {a|b}",
            "The first office: “berths 1–5” {a|b}",
        ),
        (r"The \014rst \015ag on berths 1{5", "The first flag on berths 1–5"),
        (r"a\013b", "a b"),  # With no word in it, it may be a font of symbols.
    ],
    ids=["T1", "OT1", "mathematics"],
)
def test_a_bitmap_font_keeps_its_ligatures_and_dashes(codes, shown):
    assert in_bitmap_font([codes]) == shown


def test_a_bitmap_font_whose_letters_are_equally_wide_is_code():
    rows = ["if tide:", "    sail = on"]

    assert in_bitmap_font(rows, narrow=500) == "```\nif tide:\n    sail = on\n```"
    assert "```" not in in_bitmap_font(rows)
