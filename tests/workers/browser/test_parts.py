"""Fragments, outlines and names, on a manual that only a script writes."""

import json

from tests.support.site import PARAGRAPH
from tests.workers.browser.kit import browse, page

CLASSES = "".join(
    f'<dl><dt id="{name}">class {name}</dt><dd><p>{PARAGRAPH}</p><dl><dt id="{name}.close">close()'
    f"</dt><dd><p>Closes the {name}.</p></dd></dl></dd></dl>"
    for name in ("Lock", "Pier")
)
MANUAL = f"<main><h1>Harbour</h1><p>{PARAGRAPH}</p><h2 id=潮汐>潮汐</h2><p>Twice.</p><h2>API</h2>"
SCRIPTED = page(f"document.body.innerHTML = {json.dumps(MANUAL + CLASSES)}")


async def test_fragments_share_one_render_and_read_on(visitor):
    url = visitor.serve(SCRIPTED)
    entry = await browse(visitor.client, f"{url}#Lock.close")
    section = await browse(visitor.client, f"{url}#%E6%BD%AE%E6%B1%90")
    after = await browse(visitor.client, url, offset=entry["next_offset"])

    assert entry["markdown"].endswith("class Lock\n\nclose()\n\nCloses the Lock.\n\n")
    assert section["markdown"] == "# Harbour\n\n## 潮汐\n\nTwice.\n\n" and section["cached"]
    assert after["markdown"].startswith("class Pier") and after["cached"]


async def test_an_outlines_offset_reads_from_its_heading(visitor):
    url = visitor.serve(SCRIPTED)
    outline = (await browse(visitor.client, url, format="outline"))["outline"]
    part = await browse(visitor.client, url, offset=outline[2]["offset"])

    assert [each["title"] for each in outline[:4]] == ["Harbour", "潮汐", "API", "class Lock"]
    assert part["markdown"].startswith("## API") and part["cached"] and not part["warnings"]


async def test_a_name_gives_its_entry_alone(visitor):
    found = await visitor.read(SCRIPTED, focus="Pier.close")

    assert found == "[in class Pier]\n\nclose()\n\nCloses the Pier."
