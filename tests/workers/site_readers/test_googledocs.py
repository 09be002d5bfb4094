import gzip
from pathlib import Path

from tests.support.providers.base import query_of
from tests.support.site import Response, Site, article, redirect
from tests.workers.site_readers.kit import frugal

HOST = "docs.google.com"
DOC, SHEET = f"document/d/{'d' * 44}", f"spreadsheets/d/{'s' * 44}"
WORKBOOK = Path(__file__).parents[1] / "page/office_files/fees.xlsx.gz"
MARKDOWN = (
    "# **Plan** {#plan}\n\n# \n\nSee ![][image1] and ![A chart][image2].\n\n## Dates\n\nIn May.\n\n"
    f"[image1]: <data:image/png;base64,{'QUJD' * 9000}>\n\n[image2]: <data:image/png;base64,QUJD>"
)
CSV = 'Boat,Note,\r\n,,\r\nTug,"a|b\nc, d",\r\n'


def download(body, content_type, name):
    disposition = f"attachment; filename=\"x\"; filename*=UTF-8''{name}"
    return Response(body, content_type, headers={"Content-Disposition": disposition})


async def test_a_shared_file_is_read_from_its_export():
    asked = []

    def export(visit):
        asked.append(fields := query_of(visit))
        return redirect(f"/download/{fields['format']}/{fields.get('gid', '')}", 307)

    routes = {
        f"/{HOST}/{DOC}/export": export,
        f"/{HOST}/{SHEET}/export": export,
        "/download/md/": download(MARKDOWN, "text/x-markdown", "Caf%C3%A9%20v1.2.md"),
        "/download/csv/42": download(CSV, "text/csv", "Fleet%20-%20Tugs.csv"),
        "/download/csv/0": download("", "text/csv", "Fleet%20-%20New.csv"),
        "/download/xlsx/": download(gzip.decompress(WORKBOOK.read_bytes()), None, "Fleet.xlsx"),
    }
    with Site(routes) as web:
        async with frugal(web, HOST) as reader:
            document = await reader.read(f"http://{HOST}/{DOC}/edit?tab=t.7&usp=sharing")
            sheet = await reader.read(f"http://{HOST}/{SHEET}/edit#gid=42")
            empty = await reader.read(f"http://{HOST}/{SHEET}/edit#gid=0")
            workbook = await reader.read(f"http://{HOST}/{SHEET}/")

    assert asked[0] == {"format": "md", "tab": "t.7"}
    assert (document["site_reader"], document["title"]) == ("googledocs", "Café v1.2")
    assert document["markdown"] == (
        "# Plan {#plan}\n\nSee *(image: left out)* and *(image: A chart)*.\n\n## Dates\n\nIn May."
    )
    assert sheet["markdown"] == (
        "# Fleet - Tugs\n\n| Boat | Note |\n| --- | --- |\n| Tug | a\\|b<br>c, d |"
    )
    assert not sheet.get("warnings")
    assert empty["markdown"].endswith("The sheet is empty.")
    assert workbook["title"] == "Fleet" and workbook["markdown"].count("## ") > 1


async def test_a_private_file_says_so_and_one_that_bars_downloads_is_fetched_as_a_page():
    other = f"document/d/{'o' * 44}"
    routes = {
        f"/{HOST}/{DOC}/export": Response("<p>Sign in", status=401),
        f"/{HOST}/{SHEET}/export": redirect("/ServiceLogin?continue=x"),
        "/ServiceLogin": article("Google Sheets: Sign-in"),
        f"/{HOST}/{other}/export": Response("<p>Forbidden", status=403),
        f"http://{HOST}/{other}": article(),
    }
    with Site(routes) as web:
        async with frugal(web, HOST) as reader:
            for file in (DOC, SHEET):
                assert "is private" in (await reader.refusal(f"http://{HOST}/{file}/edit"))["error"]
            assert not [path for path in web.paths if path.startswith("http")]
            assert (await reader.read(f"http://{HOST}/{other}"))["title"] == "Tide tables"
