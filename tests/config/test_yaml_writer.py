"""The YAML writer, checked by reading its output back."""

import pytest

from frpcurate.config.documents import parse_document
from frpcurate.config.files import list_bundled_files
from frpcurate.config.rules import ColumnRule, Decision, RowPattern, Rules, TableRule
from frpcurate.config.yaml_parsing import compose_yaml, construct_data
from frpcurate.config.yaml_writer import Comments, YamlEditor, dump_flow_yaml, dump_yaml

SPECIAL_STRINGS = [
    *("1.10", "007", "1e3", "null", "True", "NO", "~", "", " a", "a ", "-", "- a", "a: b", "a #b", "%", "<<"),
    *("[a]", "{a}", "a, b", '"a"', "it's", "'a' \"b\"", "a\nb", "a\tb", "\x00\x7f\x85\u2028\ufeff\uffff"),
    *("\\n", "*a", "&a", "!a", "f'c", "强度", "\U0001f600", "2020-01-01", "long text " * 30),
]


def read_data(text):
    return construct_data(compose_yaml(text, "test.yaml"), "test.yaml")[0]


@pytest.mark.parametrize("text", SPECIAL_STRINGS)
def test_strings_read_back_unchanged(text):
    data = {"columns": {text: {"from": text}}, "name": text}
    assert read_data(dump_yaml(data)) == data
    assert read_data(dump_flow_yaml(data)) == data


def test_comments_are_written_at_their_key_paths():
    table = TableRule(sheet="Data", skip_rows=(RowPattern(only=("Mean",)),), members=({"Doe 2004": "A; B"},))
    rules = Rules(schema_name="frp-shear", table=(table,), columns={"d": ColumnRule(from_=("d",), unit="%")})
    comments = Comments(footer=["last"])
    comments.add_above(("schema",), "first")
    comments.add_above(("columns",), "", "section")
    comments.add_above(("columns", "d"), "nested")
    comments.inline["columns", "d"] = "two\nlines"
    comments.inline["table", 0, "members"] = "block"
    comments.inline["table", 0, "skip_rows", 0] = "item"
    text = dump_yaml(rules, comments)
    assert [" ".join(line.split()) for line in text.splitlines()] == [
        *("# first", "schema: frp-shear", "table:", "- sheet: Data", "skip_rows:", "- {only: Mean} # item"),
        *("members: # block", '- Doe 2004: "A; B"', "", "# section", "columns:", "# nested"),
        *('d: {from: d, unit: "%"} # two lines', "# last"),
    ]
    assert parse_document(text, Rules, "rules.yaml").value == rules


@pytest.mark.parametrize("path", list_bundled_files("rules").values(), ids=lambda path: path.stem)
def test_editor_appends_a_decision_and_keeps_the_rest(path):
    original = path.read_text(encoding="utf-8")
    editor = YamlEditor(original)
    editor.append_items(("decisions",), [Decision(specimen="1.10", column="d", was="007", now=None, why="x")])
    edited = editor.dump()
    expected = read_data(original)
    decision = {"specimen": "1.10", "column": "d", "was": "007", "now": None, "why": "x"}
    expected.setdefault("decisions", []).append(decision)
    assert read_data(edited) == expected
    assert all(line.partition("# ")[2] in edited for line in original.splitlines())


def test_editor_sets_and_deletes_entries():
    editor = YamlEditor("# title\nschema: 1.10  # kept\nmissing: True\ndecisions:\nignore: [a, b]\n")
    editor.set_value(("study", "aliases", "Doe, 2004"), "Doe 2004")
    editor.append_items(("missing",), ["/"])
    editor.append_items(("decisions",), [{"exclude": True}])
    editor.delete_entry(("ignore", 0))
    assert editor.dump().startswith("# title\nschema: 1.10  # kept\n")
    assert read_data(editor.dump()) == {
        "schema": "1.10",
        "missing": ["True", "/"],
        "decisions": [{"exclude": "true"}],
        "ignore": ["b"],
        "study": {"aliases": {"Doe, 2004": "Doe 2004"}},
    }
