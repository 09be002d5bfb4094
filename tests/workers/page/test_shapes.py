"""Pages in the shapes that coding agents read. Each keeps its content and loses its boilerplate."""

from pathlib import Path

import pytest

from tests.workers.page.helpers import read

SHAPES = {
    "sphinx": (
        [
            "# Queues\n\nA queue hands items",
            "[`spawn()`](https://example.org/docs/api/tasks.html#spawn)",
            "```python\nasync def drain(queue):\n    async for item in queue:\n"
            "        print(item)\n```",
            r"\(W = L_q / \lambda_{in}\)",
            "## Reference\n\n*class* tide.Queue(max_size)\n\nHolds at most *max_size* items.",
            "```shell\ntide run \\\n    --workers 4\n```",
        ],
        ["¶", "Quick search", "Previous topic", "Copyright", "1\n2"],
    ),
    "mkdocs": (
        [
            "# Configuration\n",
            "kiln.yml\n\n```yaml\ncache:\n  size: 2GB\n```",
            "| Key | Type | Default |\n| --- | --- | --- |\n"
            "| `cache.size` | `int \\| str` | 1GB |\n| `jobs` | `int` |  |",
            "1. Flags\n   - short\n   - long\n2. The environment:\n\n"
            "   ```sh\n   if true; then\n     export KILN_JOBS=2\n   fi\n   ```\n3. The file",
        ],
        ["Copy", "Skip to content", "Release notes", "Initializing", "Made with"],
    ),
    "docusaurus": (
        [
            "# Routing\n",
            "```bash\nnpm install lantern-router\n```",
            "```bash\nyarn add lantern-router\n```",
            "## Loaders\n",
            "```jsx\nexport function load() {\n\n  return <Page />;\n}\n```",
            r"Matching takes $O(\log n)$ steps",
        ],
        ["Copy", "Deployment", "Edit this page", "Previous", "O(logn)"],
    ),
    "mdn": (
        [
            "# Array.prototype.shuffle()\n\nThe **`shuffle()`** method",
            "## Syntax\n",
            "```js\nshuffle(() => {\n  return 0.5;\n})\n```",
            "### Parameters\n\n[`random`](https://example.org/docs/guide/#random) Optional\n",
            "[`TypeError`](https://example.org/en-US/docs/TypeError)\n\nThrown if",
        ],
        ["Skip to", "prototype.map", "helpful", "blueprint"],
    ),
    "github-readme": (
        [
            "# sprocket\n",
            "![How a job moves through the queue](https://example.org/docs/guide/docs/flow.png)",
            "## Usage\n\n```go\nfunc main() {\n\tsprocket.Run()\n}\n```",
            "````markdown\n```sh\nmake\n```\n````",
            "## Roadmap\n\n- [x] Retries\n- [ ] Priorities",
            "[licence](https://example.org/example/sprocket/blob/main/LICENSE)",
        ],
        ["Sign in", "another tab", "Pull requests", "badge.svg", "No releases", "Privacy"],
    ),
    "github-issue": (
        [
            "# Crash on an empty queue",
            "```\npanic: index out of range\n    queue.go:41 +0x1d\n```",
            "maintainer",
            "> It worked in the previous release\n\nThe length check",
            "Fixed in 1.4.1.",
        ],
        ["Pricing", "No one assigned", "Privacy", "| --- |"],
    ),
    "stackoverflow": (
        [
            "```python\nfor row in rows:\n    for n in row:\n        flat.append(n)\n```",
            "Is there a shorter way?",
            "```py\nflat = [n for row in rows for n in row]\n```",
            "```py\nlist(chain(*rows))\n```",
        ],
        ["Improve this", "Hot Network", "stale", "Site design"],
    ),
    "discourse": (
        [
            "still alive :thinking:",
            "```rust\nfor x in &items {\n    items.push(*x);\n}\n```",
            "call `extend_from_within(..)` instead.",
        ],
        ["Loading", "Terms of Service", "Powered by"],
    ),
    "wikipedia": (
        [
            "A **triangular number** counts",
            "[triangle](https://example.org/wiki/Triangle_(geometry))",
            "The one with $n$ rows",
            "## Formula\n",
            "10^6 rows",
            "$$\nT_{n}={\\frac {n(n+1)}{2}}\n$$",
            "| Parity | Rows | Dots |\n| --- | --- | --- |\n| odd | 1 | 1 |\n| odd | 2 | 3 |",
        ],
        ["edit", "Random article", "View history", "Categories", "displaystyle"],
    ),
}


def shape(name):
    return (Path(__file__).parent / "shapes" / f"{name}.html").read_bytes()


@pytest.mark.parametrize("name", SHAPES)
def test_content_is_kept_and_boilerplate_is_dropped(name):
    wanted, unwanted = SHAPES[name]
    markdown = read(shape(name)).markdown

    assert [part for part in wanted if part not in markdown] == [], markdown
    assert [part for part in unwanted if part in markdown] == [], markdown


@pytest.mark.parametrize("name", SHAPES)
def test_a_page_reads_the_same_however_it_was_saved(name):
    html = shape(name).decode().replace("\r\n", "\n")
    saved = [html.encode("utf-8-sig"), html.encode("utf-16"), html.replace("\n", "\r\n")]

    assert [read(body) for body in saved] == [read(html)] * len(saved)
