import json
import random

from tests.support.site import Site, article
from tests.workers.site_readers.kit import as_json, frugal
from workers.site_readers.document import read_site

API = "hn.algolia.com"
ITEM = "http://news.ycombinator.com/item?id="


def item(number, author, text, *children, **fields):
    empty = dict.fromkeys(("title", "url", "points", "parent_id"))
    own = {"id": number, "author": author, "text": text, "created_at": "2026-03-01T10:00:00.000Z"}
    return empty | own | {"children": [c | {"parent_id": number} for c in children]} | fields


REPLY = item(3, "tern", "Twice a day.<p>It&#x27;s <i>the moon</i>.", item(4, "gull", "Thanks."))
STORY = item(
    1,
    "heron",
    None,
    item(2, "gull", "How often?<p><pre><code>  tide --next\n</code></pre>", REPLY),
    item(5, None, None, item(6, "skua", "Orphaned.")),
    item(7, None, None),
    title="Show HN: Tide tables",
    url="https://example.org/tides",
    points=57,
)


async def test_a_thread_is_nested_and_a_comment_can_be_linked_to():
    routes = {
        f"/{API}/api/v1/items/1": as_json(STORY),
        f"/{API}/api/v1/items/3": as_json(REPLY | {"parent_id": 2, "story_id": 1}),
        f"{ITEM}99": article(),
    }
    with Site(routes) as web:
        async with frugal(web, API) as reader:
            page, part = await reader.read(f"{ITEM}1"), await reader.read(f"{ITEM}1#3")
            comment, too_new = await reader.read(f"{ITEM}3"), await reader.read(f"{ITEM}99")

    text = page["markdown"]
    assert (page["site_reader"], page["title"]) == ("hackernews", "Show HN: Tide tables")
    assert "57 points · by heron · 2026-03-01 · 4 comments" in text
    assert "## gull, 2026-03-01\n\nHow often?\n\n```\n" in text
    assert "- **tern**: Twice a day.\n\n  It's *the moon*.\n  - **gull**: Thanks." in text
    assert text.count("[deleted]") == 1 and "- **skua**: Orphaned." in text
    assert "Twice" in part["markdown"] and "How often" not in part["markdown"]
    assert comment["title"] == "Comment by tern" and f"[story]({ITEM}1)" in comment["markdown"]
    assert too_new["title"] == "Tide tables"


def test_every_comment_is_kept_once_and_in_order_however_deep():
    for seed in range(10):
        rng, path = random.Random(seed), [story := item(1, "heron", None, title="Tides")]
        for number in range(2, 150):
            if rng.random() < seed / 20:
                del path[rng.randint(1, len(path)) :]
            text = f"Remark {number}." + rng.choice(["", "<i>", "</li></ul>", "<p>More", "<table>"])
            path[-1]["children"].append(reply := item(number, "u", text, parent_id=path[-1]["id"]))
            path.append(reply)
        writer, reply = "workers.site_readers.hackernews:write", json.dumps(story).encode()
        text = read_site(reply, writer=writer, url=f"{ITEM}1", formats=["markdown"]).markdown

        assert [part.split(".")[0] for part in text.split("Remark ")[1:]] == [
            str(number) for number in range(2, 150)
        ]
        assert " " * 20 not in text
