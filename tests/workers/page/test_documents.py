"""Whatever a URL holds: any charset, PDFs, text of every sort, and what cannot be read."""

import pytest

from protocol.errors import Cause, ErrorKind
from tests.workers.page.helpers import FORMATS, URL, failure, pdf, read
from workers.page.pipeline import read_markdown


@pytest.mark.parametrize(
    ("text", "before", "encoding", "header"),
    [
        ("Привет", "", "cp1251", "text/html"),
        ("你好，世界", "", "gbk", "text/html"),
        ("Привет", "<meta charset=koi8-r>", "koi8-r", "text/html"),
        ("Привет", "<meta charset=koi8-r>", "cp1251", "text/html; charset=windows-1251"),
        ("Привет", "", "utf-8-sig", "text/html; charset=windows-1251"),
        ("“café”", "", "cp1252", "TEXT/HTML; Charset=ISO-8859-1"),
        ("Привет", "", "utf-8", "text/html; charset=nonsense"),
    ],
)
def test_the_charset_comes_from_bom_then_header_then_meta_then_the_bytes(
    text, before, encoding, header
):
    assert read(f"{before}<p>{text}</p>".encode(encoding), header).markdown == text


@pytest.mark.parametrize("header", ["application/pdf", "application/octet-stream", "text/html", ""])
def test_a_pdf_is_read_whatever_it_is_called(header):
    page = read(pdf("Hello", title="Greeting"), header)

    assert (page.markdown, page.text, page.html) == ("Hello", "Hello", "<p>Hello</p>")
    assert page.title == "Greeting"


def test_pdf_pages_without_text_are_reported():
    page = read(pdf("One\nTwo", "", "Three"))

    assert page.text == "[Page 1]\n\nOne\nTwo\n\n[Page 3]\n\nThree"
    assert page.warnings == ["1 of the PDF's 3 pages have no text: blank or scanned"]


@pytest.mark.parametrize(
    ("body", "header", "words"),
    [
        (pdf(""), "", "scanned"),
        (b"%PDF-1.7\nrubbish", "application/pdf", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0", "text/html", "the image: it is damaged"),
        (b"RIFF\0\0\0\0WEBP", "image/webp", "image/webp"),
        (b"PK\x03\x04\0\0", "application/epub+zip", "application/epub+zip"),
        (bytes(range(256)), "", "binary data"),
        (b"", "text/html", "no text"),
    ],
)
def test_what_cannot_be_read_is_named(body, header, words):
    error = failure(body, header)

    kind = ErrorKind.PERMANENT if body.startswith(b"%PDF") else ErrorKind.FATAL
    assert (error.kind, error.cause) == (kind, Cause.TARGET)
    assert words in error.message


@pytest.mark.parametrize(
    ("text", "header", "name"),
    [
        ('{\n  "a": "<b>x</b> *y*"\n}\n', "application/json", "a"),
        ('{"a": "<b>x</b>"}', "text/html", "a"),
        ('{"message": "Not Found"}', "application/problem+json", "a"),
        ("<?xml version='1.0'?>\n<feed>\n  <title>a</title>\n</feed>", "application/atom+xml", "a"),
        ("<svg><text>a</text></svg>", "image/svg+xml", "a.svg"),
        ("def f():\n\treturn 1 < 2\n", "text/x-python", "a.py"),
        ("let a: Array<b> = [];\n", "video/mp2t", "a.ts"),
        ("<!doctype html>\n<p>Source</p>\n", "text/plain", "raw/index.html"),
        ("a,b\n1,2\n", "application/octet-stream", "a.csv"),
        ("A PDF begins with %PDF-1.4.", "text/plain", "a"),
    ],
)
def test_text_comes_back_unharmed(text, header, name):
    page = read(text, header, URL + name)

    assert page.markdown == page.text == text
    assert page.html.startswith("<pre><code>")


@pytest.mark.parametrize(
    "header", ["", "text/plain", "application/octet-stream", "application/pdf"]
)
def test_a_mislabelled_web_page_is_still_a_web_page(header):
    assert read("<!DOCTYPE html><h1>Hello</h1>", header).markdown == "# Hello"


def test_markdown_is_passed_on_and_the_other_formats_derive_from_it():
    source = "---\ntitle: Guide\n---\n# Start\n\nSee **[this](next)**.<script>x()</script>\n"

    page = read(source, "text/markdown")

    assert (page.markdown, page.title, page.text) == (source, "Guide", "Start\n\nSee this.")
    assert page.links == [URL + "next"]
    assert "script" not in page.html


def test_a_log_loses_its_colour_codes_whole():
    log = "\x1b[0K\x1b[32;1m12\x1b[0m passed in a[1m]\n"

    assert read(log, "text/plain", URL + "job.log").markdown == "12 passed in a[1m]\n"


def test_a_hosted_readers_markdown_loses_its_control_characters():
    page = read_markdown("# A\x1b\u200b\r\n\r\nb", URL, FORMATS)

    assert (page.markdown, page.title) == ("# A\n\nb", "A")


def test_title_and_byline_are_reported():
    page = read("<title> Ferry\n news </title><meta name=Author content='Harbour desk'><p>Open.")

    assert (page.title, page.byline, page.url) == ("Ferry news", "Harbour desk", URL)
