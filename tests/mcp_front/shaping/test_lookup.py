import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_front.shaping.links import focus_links
from mcp_front.shaping.lookup import look_up
from mcp_front.wording import AGENT
from protocol.results import Page
from tests.mcp_front.shaping.pages import pages
from workers.page.pipeline import read_document

FILLER = "Nothing of note happens in this paragraph, which is here to take up some room. " * 3


def ask(text, query, kind=None, max_chars=20_000, **options):
    page = text if isinstance(text, Page) else Page("https://a.test/", markdown=text, kind=kind)
    return look_up(page, "markdown", query, max_chars, question_chars=8000, **options)


def warnings(focused):
    return " ".join(map(AGENT.word, focused.warnings))


@pytest.mark.parametrize("mark", ["### ", ""])
@pytest.mark.parametrize(
    ("title", "neighbour", "query"),
    [
        ("str.strip([*chars*])", "str.lstrip([*chars*])", "str.strip"),
        ("str.strip([*chars*])", "bytes.strip([*chars*])", "`str.strip()`"),
        ("str.strip([*chars*])", "str.split(*strip*)", "strip method"),
        ("`fsPromises.rm(path[, options])`", "`fs.rm(path[, options])`", "fsPromises.rm options"),
        ("`fsPromises.rm(path)`", "`fs.rm(path)`", "fs.promises.rm"),
        ("`fs.rm(path)`", "`fsPromises.rm(path)`", "What does fs.rm do?"),
        ("pub fn [push](#p)(&mut self, value: T)", "pub fn push_str(&mut self)", "Vec::push"),
        ("pub fn map\\<F: Fn(T)>(self, f: F) -> U", "pub fn pop(map: T)", "Vec map"),
        ("git\\_commit\\_create ()", "git\\_commit\\_create\\_v ()", "git_commit_create"),
        ("-m, --max-time \\<seconds>", "--max-time-x \\<seconds>", "--max-time"),
        ("-v, --verbose", "-V, --version", "-v"),
        ("--[no-]verify", "--verify-all", "--no-verify"),
        ("`work_mem` (`integer`)", "`maintenance_work_mem` (`integer`)", "WORK_MEM"),
        ("*class* queue.Queue(*size=0*)", "*class* queue.LifoQueue", "Queue"),
    ],
)
def test_a_name_gives_its_entry_whole_and_nothing_else(mark, title, neighbour, query):
    entry = f"{mark}{title}\n\nIt does this.\n\n```\nexample()\n```\n\n- One more thing."
    other = f"{mark}{neighbour}\n\nSee {query} too."

    found = ask(f"# Struct Vec\n\n{FILLER}\n\n{other}\n\n{entry}\n\n{other}\n", query)

    assert (found.text, found.is_entry, found.warnings) == (entry, True, [])


@pytest.mark.parametrize(
    ("title", "query"),
    [
        ("3.2. Getting started", "getting started"),
        ("KeepAlive Directive", "KeepAlive"),
        ("Event: `'close'`", "close event"),
        ("func (b \\*Buffer) Write(p []byte) (int, error)", "Buffer.Write"),
        ("Array.prototype.at()", "Array.at"),
        ("安装", "安装"),
    ],
)
def test_a_heading_gives_its_section_with_its_subsections(title, query):
    section = f"## {title}\n\nFirst.\n\n### More\n\nSecond."

    assert ask(f"# Manual\n\n{section}\n\n## Other\n\n{query}.", query).text == section


def test_a_member_is_told_apart_by_its_anchor_or_its_class():
    classes = "".join(
        f'<dl><dt id="io.{name}">class io.{name}</dt><dd><p>{FILLER}</p><dl>'
        f'<dt id="io.{name}.close">close()</dt><dd><p>Closes the {name}.</p></dd></dl></dd></dl>'
        for name in ("Reader", "Writer")
    )
    html = f"<html><main><h1>io</h1>{classes}</main>".encode()
    page = read_document(html, "text/html", "https://a.test/", ["markdown"])

    for version in (page, page.markdown):
        assert ask(version, "io.Writer.close").text == (
            "[in class io.Writer]\n\nclose()\n\nCloses the Writer."
        )
        assert not ask(version, "Socket.close").is_entry
        both = ask(version, "close").text
        assert "[in class io.Reader]\n\nclose()" in both
        assert "[in class io.Writer]\n\nclose()" in both


def test_an_option_in_a_text_file_ends_with_its_indentation():
    entry = "   -m, --max-time <seconds>\n       How long to wait.\n\n       Example: -m 10"
    manual = f"OPTIONS\n{entry}\n\nFILES\n   None.\n"

    assert ask(manual, "--max-time", "text").text == entry


def test_stacked_signatures_share_their_text():
    page = "# git\n\n-i\n\n--include\n\nStage them too.\n\n-o\n\nOnly those."

    assert ask(page, "-i").text == "-i\n\n--include\n\nStage them too."


def test_entries_that_do_not_fit_are_named_by_their_offsets():
    page = "".join(f"## type{n}.read()\n\n{FILLER * 15}\n\n" for n in range(4))

    found = ask(page, "read")

    assert found.text.count(FILLER * 14) == 2
    assert "4 entries have that name and 2 did not fit" in warnings(found)
    assert warnings(found).endswith(f"offset {page.index('## type2')}, {page.index('## type3')}")


def test_a_long_entry_is_whole_up_to_max_chars_and_then_can_be_read_on():
    page = "# Manual\n\n## os.open(path)\n\n" + f"{FILLER}\n\n" * 50 + "## os.close()\n\nNo."

    whole, cut = ask(page, "os.open"), ask(page, "os.open", max_chars=1000)

    assert (whole.text.count(FILLER.strip()), whole.next_offset) == (50, None)
    assert cut.text == page[page.index("## os.open") : cut.next_offset]
    assert len(ask(page, "Does os.open take up room?").text) <= 8000


def test_a_question_that_the_named_entry_does_not_answer_is_ranked():
    page = f"## os.open()\n\nOpens.\n\n## Notes\n\n{FILLER}\n\nWindows locks files on os.open."

    assert "Windows locks" in ask(page, "Does Windows lock files after os.open?").text


def test_each_gap_gives_the_offset_of_what_it_leaves_out():
    page = f"# Guide\n\n{FILLER}\n\n## Birds\n\nA kiwi cannot fly.\n\n## Fish\n\n{FILLER}"

    found = ask(page, "Can a kiwi fly?", base=1000)

    assert found.gaps == [1000 + page.index(FILLER), 1000 + page.index("## Fish")]
    assert re.findall(r"\[… offset (\d+)\]", found.text) == list(map(str, found.gaps))


@pytest.mark.parametrize(
    "written",
    ["reset by peer", "Reset By Peer", "**reset** by\npeer", "[reset](https://a.test/) by `peer`"],
)
def test_quoted_text_is_matched_exactly(written):
    near = f"{FILLER}The peer was reset by a peer, preset by peers."
    page = f"{near}\n\n{FILLER}It says {written}.\n\n{near}"

    found = ask(page, '"reset by peer"')

    assert written in found.text
    assert "preset" not in found.text


def test_quoted_text_that_is_absent_is_not_passed_off_as_found():
    page = f"{FILLER}\n\nThe peer may reset the socket."

    assert ask(page, '"reset by peer"') is None
    assert "quoted text is not on the page" in warnings(ask(page, 'socket "reset by peer"'))


def test_a_weak_match_says_so():
    page = f"{FILLER}\n\nA kiwi cannot fly.\n\n{FILLER}"

    assert "weak match" in warnings(ask(page, "Which airlines fly from Lisbon to Madeira?"))
    assert ask(page, "Can a kiwi fly?").warnings == []


DEFINITIONS = {
    "python": '@cache\ndef target(\n    a,\n):\n    s = """\ndef no():\n"""\n# why\n\n    return s',
    "c": "/* Why.\n */\nstatic int\ntarget(int a)\n{\n#define A 1\n\tgo();\nout:\n\treturn 0;\n}",
    "c++": "template <class T>\nT Box<T>::target(int a) const {\n  if (a) {\n    go();\n  }\n}",
    "go": "// Why.\nfunc (b *Box) target(a int) (int, error) {\n\ts := `\n}\n`\n\n\treturn 0\n}",
    "rust": "/// Why.\n#[inline]\npub fn target<'a>(a: &'a T)\nwhere\n    T: Copy,\n{\n    a\n}",
    "java": "  @Override\n  public List<T> target(int a)\n      throws Bad {\n    go();\n\n  }",
    "c#": "  [Fact]\n  public async Task target(int a)\n  {\n    Go();\n  }",
    "javascript": "export const target = async ({ a }) => {\n  go();\n\n  return a;\n};",
    "typescript": "  private target(a: number): Promise<void> {\n    go();\n  }",
    "ruby": "  def target(a)\n    go\n  rescue Bad\n    stop\n  end",
    "php": "function target($a)\n{\n    return $a;\n}",
    "shell": "target() {\n  echo $#\n}",
    "constant": "target = {\n    1: 2,\n}",
}


@pytest.mark.parametrize("language", DEFINITIONS)
def test_a_name_in_source_code_gives_its_whole_definition(language):
    definition = DEFINITIONS[language]
    before, after = (definition.replace("target", name) for name in ("first", "last"))

    assert ask(f"{before}\n\n{definition}\n\n{after}\n\ntarget(1);\n", "target", "code").text == (
        definition
    )


def test_a_question_on_source_code_gives_whole_definitions_under_their_class():
    def method(name, comment):
        return f"    def {name}(self):\n" + "        step()\n\n" * 60 + f"        pass  # {comment}"

    methods = [method(f"m{n}", "exponential backoff" if n == 9 else "x") for n in range(20)]
    code = "class Client:\n" + "\n\n".join(methods) + "\n"

    shown = ask(code, "Where is the exponential backoff?", "code").text

    assert shown.startswith("class Client:")
    assert methods[9] in shown
    assert ask(code, "Client.m3", "code").text == f"[in class Client]\n\n{methods[3]}"


DOCUMENT = {
    "name": "kelp",
    "scripts": {"test": "pytest -q", "name": "inner"},
    "paths": {"/pets": {"get": {"summary": "List them"}}},
    "users": [{"id": n, "city": "Zürich" if n == 70 else "Oslo"} for n in range(200)],
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("name", '$.name = "kelp"'),
        ("scripts", '$.scripts = {"test":"pytest -q","name":"inner"}'),
        ("$.users[3].id", "$.users[3].id = 3"),
        ("/users/3/id", "$.users[3].id = 3"),
        ("/pets", '$.paths["/pets"] = {"get":{"summary":"List them"}}'),
        ("Who lives in Zürich?", '$.users[70] = {"id":70,"city":"Z\\u00fcrich"}'),
        ('"List them"', '$.paths = {"/pets":{"get":{"summary":"List them"}}}'),
    ],
)
def test_json_gives_whole_values_with_their_paths(indent, query, expected):
    assert ask(json.dumps(DOCUMENT, indent=indent), query, "json").text == expected


def test_json_lines_are_a_list_and_broken_json_is_text():
    assert ask('{"a": "x"}\n{"a": "kelp"}\n', "kelp", "json").text == '$[1] = {"a":"kelp"}'
    assert ask('{"a": ["kelp", ', "kelp", "json").text == '{"a": ["kelp",'


def test_links_are_ranked_by_their_text_and_address():
    links = ["https://a.test/", "https://a.test/p?id=1", "https://a.test/pricing%20plans"]

    assert focus_links(links, ["Home", "Pricing", ""], "pricing") == [1, 2]
    assert focus_links(links, ["Home", "Pricing", ""], '"pricing plans"') == [2]
    assert focus_links(links, ["Home", "Pricing", ""], "zebra") == []


@settings(max_examples=300)
@given(
    pages()
    | st.lists(st.sampled_from([*DEFINITIONS.values(), "\n", "}", "  ", "## target\n"])).map(
        "\n".join
    )
    | st.recursive(
        st.sampled_from([1, "kelp", None]),
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["target", ""]), inner),
    ).map(json.dumps),
    st.sampled_from(["target", "kelp", '"kelp"', "go step"]) | st.text('a.-"*_[]()/$: \\\n'),
    st.sampled_from([None, "text", "code", "json"]),
    st.integers(1, 900),
)
def test_any_result_fits_and_points_into_the_page(text, query, kind, max_chars):
    if found := ask(text, query, kind, max_chars):
        assert len(found.text) <= max_chars
        assert all(0 <= offset < len(text) for offset in found.gaps)


LISTING = "import os\n\n" + "".join(
    f"# Step {n}\ndef step_{n}(tide):\n    level = tide + {n}\n\n    return level * gauge{n}x\n\n\n"
    for n in range(200)
)


@pytest.mark.parametrize("query", ["step_71", "where is the gauge71x?"])
@pytest.mark.parametrize("form", ["{}", f"# tides.py\n\n{FILLER}\n\n```python\n{{}}```\n"])
def test_code_in_markdown_gives_whole_definitions(form, query):
    found = ask(form.format(LISTING), query, "markdown").text
    assert "# Step 71\ndef step_71(tide):\n    level = tide + 71\n\n    return level * g" in found
    assert found.count("def ") == found.count("return ") and found.count("```") % 2 == 0
    assert ("```python\n" in found) == ("```" in form)
    assert query != "step_71" or found.count("def ") == 1


def test_a_method_in_a_source_file_says_whose_it_is():
    code = "class Pier(Base):\n    def close(self):\n        pass\n"
    assert ask(code, "close", "code").text.startswith("[in class Pier]\n\n    def close")


@pytest.mark.parametrize("form", ["{}", "```json\n{}\n```\n"])
def test_json_from_a_hosted_reader_gives_whole_values(form):
    text = form.format(json.dumps({"ports": [{"id": n} for n in range(500)], "meta": {"v": 2}}))
    assert ask(text, "meta.v", "markdown").text == "$.meta.v = 2"


def long_function(name, item):
    others = "".join(f"- **berth{n}** – {'Moors the boat. ' * 20}\n" for n in range(40))
    return (
        f"## {name}(port)\n\nParameters\n\n{others}{item}\n- **last** – The last of them all.\n\n"
    )


@pytest.mark.parametrize(
    "opening",
    [
        "**max_wait=-1** –",
        "**`max_wait`**",
        "`max_wait`:",
        "`max_wait` (int)",
        "**max_wait** (*int*)",
    ],
)
@pytest.mark.parametrize(
    "query", ["max_wait", "set_sail max_wait", "set_sail.max_wait", "max_wait default"]
)
def test_a_parameter_of_a_long_entry_is_its_list_item(opening, query):
    item = f"- {opening} Seconds to wait; by default for ever.\n\n  - Zero sails at once."

    assert ask(long_function("set_sail", item), query).text == f"[in set_sail(port)]\n\n{item}"


def test_a_parameter_is_told_apart_by_its_function():
    items = {name: f"- **wait** – How long {name} may take." for name in ("set_sail", "tie_up")}
    text = "".join(long_function(*pair) for pair in items.items())

    assert ask(text, "tie_up wait").text == f"[in tie_up(port)]\n\n{items['tie_up']}"
    assert not ask(text, "wait").is_entry


@pytest.mark.parametrize("item", ["`max_wait` is now honoured on Sundays too.", "**max_wait**"])
def test_an_item_that_only_mentions_a_name_is_no_entry(item):
    assert not ask(f"- {item}\n- Other.\n\nSet max_wait to zero to sail.", "max_wait").is_entry


def test_a_long_entry_is_ranked_for_a_second_name_that_it_holds():
    text = long_function("set_sail", "- Give max_wait in seconds.")

    shown = ask(text, "set_sail max_wait", max_chars=3000).text
    assert "Give max_wait in seconds" in shown


def test_a_name_that_the_page_has_is_not_matched_by_its_parts():
    days = "".join(f"## Day {n}\n\nA leap of one day is a day.\n\n" for n in range(9))

    shown = ask(f"{days}## Checks\n\nCall is_leap_day in February.", "is_leap_day").text
    assert "is_leap_day" in shown
    assert "A leap" not in shown


def manual(entries):
    return read_document(
        f"<dl>{entries}</dl>".encode(), "text/html", "https://a.org/", ["markdown"]
    )


def found_in(page, query):
    return look_up(page, "markdown", query, 20_000, question_chars=8000).text


@pytest.mark.parametrize(
    "title",
    [
        ": y = moor (x, n)",
        ": [y, z] = moor (x)",
        ": moor (x)",
        "#moor ⇒ Berth",
        "moor :: Boat -> Berth",
        "moor [ -f ] boat berth ...",
        "moor boat berth line rope [ cleat ]",
    ],
)
def test_a_name_is_found_in_each_languages_form_of_signature(title):
    page = manual(f"<dt>{title}<dd>Ties it up.<dt>sail<dd>First moor, then sail.")

    assert found_in(page, "moor").endswith("\n\nTies it up.")
    assert "sail" not in found_in(page, "moor")


def test_an_option_belongs_to_the_command_that_is_asked_about():
    page = manual(
        "<dt>moor [ -f ] boat<dd><dl><dt>-f<dd>Fore line.</dl>"
        "<dt>sail [ -f ] boat<dd><dl><dt>-f<dd>Fast.</dl>"
        "<dt>load -f cargo<dd>Fills the hold.<dt>tow boat ...<dd>Pulls."
    )

    assert found_in(page, "sail -f") == "[in sail [ -f ] boat]\n\n-f\n\nFast."
    assert found_in(page, "load -f") == "load -f cargo\n\nFills the hold."


@pytest.mark.parametrize("query", ["encoding", "file encoding"])
def test_a_topic_is_not_answered_with_every_parameter_of_that_name(query):
    item = "- `encoding` (str) The encoding of the file's text."
    functions = "".join(f"## read{n}(filename)\n\n{item}\n\n" for n in range(5))
    text = f"# Files\n\nThe encoding of a file is UTF-8 unless it has a BOM.\n\n{functions}"

    assert "unless it has a BOM" in ask(text, query).text


def test_an_item_says_when_the_page_has_more_about_its_name():
    old = "## 1.0\n\n- `max_tide`: a new setting, which is 3 unless given.\n"
    log = f"## 2.0\n\n- Removed the `max_tide` setting.\n\n{old}"

    assert "elsewhere" in warnings(ask(log, "max_tide"))
    assert "Removed" in ask(log, '"max_tide"').text
    assert not ask(old, "max_tide").warnings


@pytest.mark.parametrize(
    "kind", [r"[\<number>](https://a.test/types#number)", "{Integer|Decimal|Fraction}"]
)
def test_an_item_that_gives_only_a_type_is_not_the_answer(kind):
    text = f"## sound(maxDepth)\n\n- `maxDepth`: {kind}\n\nThe `maxDepth` is in fathoms."

    assert "in fathoms" in ask(text, "maxDepth").text


def test_a_word_that_the_page_is_about_is_not_answered_with_one_parameter():
    about = "A context keeps its own globals, apart from any other context.\n\n" * 10
    text = f"# Machines\n\n{about}## run(code)\n\n- `context` (object) Where the code is run."

    assert "its own globals" in ask(text, "context").text
    assert ask(text, "run context").text.endswith("Where the code is run.")


@pytest.mark.parametrize("title", ["[{}] - 2024-05-01", "v{}", "3.1 Tide {}", "{} (May 2024)"])
@pytest.mark.parametrize("query", ["2.1.4", "v2.1.4", "version 2.1.4"])
def test_a_version_gives_that_release_whole(title, query):
    versions = ("12.1.4", "2.1.40", "2.1.4", "2.1.4-rc1")
    releases = [f"## {title.format(each)}\n\n- Fixed {FILLER.strip()}" for each in versions]

    assert ask("\n\n".join(releases), query).text == releases[2]
