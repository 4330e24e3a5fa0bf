"""Test the line-based edits of YAML text."""

import pytest

from frpcurate.config.yaml_lines import CommentIndex, edit_list
from frpcurate.config.yaml_parsing import compose_yaml, construct_data


def parse_yaml(text):
    return construct_data(compose_yaml(text, "test"), "test")[0]


@pytest.mark.parametrize(
    "text",
    [
        "a: 1",
        "a: 1\nitems:\n",
        "a: 1\nitems: []\n",
        "{a: 1}\n",
        "  a: 1\n",
        "---\na: 1\n...\n",
        "a: 1\nitems: [{x: 1}, {x: 2}]\nb: 2\n",
        "a: 1\n'items':\n  - {x: 1}\n",
        "a: 1\r\nitems:  # remark\r\n  - {x: 1}\r\n  - {x: 2}\r\n",
        "items:\n- x: 1\n  y:\n  - 3\n\n# remark\n- x: |\n    - text\n    # more\nb: 2\n",
        "items:\n    - {x: 1,\n       y: 2}\n    - {x: 2}\n# remark\nb:\n    - 3\n",
        "a: |\n  items:\n  - text\n",
    ],
)
def test_list_is_edited_in_any_style(text):
    data = parse_yaml(text)
    items = data.pop("items", [])
    new_item = {"x": 'a: "b" # c\n- d', "y": None}
    removed_indices = [0] if items else []
    edited = edit_list(text, "items", len(items), removed_indices, [new_item])
    assert parse_yaml(edited) == data | {"items": [*items[1:], new_item]}
    assert edited.count("# remark") == text.count("# remark")
    if items:
        assert parse_yaml(edit_list(text, "items", len(items), range(len(items)), [])) == data


def test_comments_are_told_from_scalars():
    comments = CommentIndex("# one\n# two\na: {from: \"No. #1\", unit: f_c'}  # it's #3\nb:\n  c: 1\n")
    assert comments.get_inline_comment(("a",)) == "it's #3"
    assert comments.get_comment_above(("a",)) == "one two"
    assert comments.get_inline_comment(("b",)) == ""
    comments.replace_inline_comment(("a",), "new")
    assert "f_c'}  # new\nb:" in comments.dump()
