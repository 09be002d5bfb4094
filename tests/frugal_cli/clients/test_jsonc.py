import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frugal_cli.clients import jsonc

awkward_text = st.sampled_from(["a", "b", "é", "//", "/*", "*/", ",]", '"', "\\", "http://x", "}"])
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 9) | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(awkward_text, values, max_size=3)
gaps = st.sampled_from(["", "", " ", "\n\t", "\r\n", ' // NOTE, "x" }\n', "/* NOTE,\n] */"])


@st.composite
def documents(draw):
    """Data, and its text with comments and trailing commas wherever they may stand."""

    def spell(value):
        if isinstance(value, dict):
            items = [f"{spell(key)}:{spell(inner)}" for key, inner in value.items()]
        elif isinstance(value, list):
            items = [spell(inner) for inner in value]
        else:
            return draw(gaps) + json.dumps(value, ensure_ascii=False) + draw(gaps)
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        comma = "," if items and draw(st.booleans()) else ""
        return f"{draw(gaps)}{opening}{','.join(items)}{comma}{draw(gaps)}{closing}{draw(gaps)}"

    data = draw(objects) | {"servers": draw(objects)}
    return data, spell(data)


def test_a_new_member_follows_the_files_own_indentation_and_the_last_members_comment():
    text = '{\n\t"servers": {\n\t\t"a": 1 // mine\n\t}\n}\n'

    assert jsonc.put(text, ["servers", "b"], {"c": 2}) == (
        '{\n\t"servers": {\n\t\t"a": 1, // mine\n\t\t"b": {\n\t\t\t"c": 2\n\t\t}\n\t}\n}\n'
    )


@pytest.mark.parametrize("text", ["", "\n\n", "// only a comment", "{}"])
def test_a_file_with_nothing_in_it_is_an_empty_object(text):
    edited = jsonc.put(text, ["a", "b"], 1)

    assert jsonc.loads(edited) == {"a": {"b": 1}}
    assert ("comment" in edited) == ("comment" in text)


def test_a_repeated_key_is_removed_every_time():
    assert jsonc.loads(jsonc.remove('{"a": 1, "b": 2, "a": 3}', ["a"])) == {"b": 2}


def test_an_error_names_the_line_even_after_comments():
    with pytest.raises(ValueError, match="line 4"):
        jsonc.loads('{\n/* one\ntwo */\n"a" 1}')


@settings(max_examples=200)
@given(documents(), values)
def test_adding_and_removing_a_member_changes_nothing_else(document, value):
    data, text = document

    added = jsonc.put(text, ["servers", "new"], value)
    removed = jsonc.remove(added, ["servers", "new"])

    assert jsonc.loads(added) == data | {"servers": data["servers"] | {"new": value}}
    assert jsonc.loads(removed) == data
    assert re.sub(r"\s", "", removed) == re.sub(r"\s", "", text)


@settings(max_examples=200)
@given(documents(), st.data())
def test_any_member_can_be_replaced_or_removed(document, choices):
    data, text = document
    key = choices.draw(st.sampled_from(list(data)))

    assert jsonc.loads(jsonc.put(text, [key], [1])) == data | {key: [1]}
    assert jsonc.loads(jsonc.remove(text, [key])) == {k: v for k, v in data.items() if k != key}


@given(objects, objects, st.sampled_from([None, 2, 4]))
def test_strict_json_stays_strict(data, servers, indent):
    text = json.dumps(data | {"servers": servers}, indent=indent)

    added = jsonc.put(text, ["servers", "new"], {"a": [1]})

    assert json.loads(added)["servers"]["new"] == {"a": [1]}
    assert json.loads(jsonc.remove(added, ["servers", "new"])) == json.loads(text)
