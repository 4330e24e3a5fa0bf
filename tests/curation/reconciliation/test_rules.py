"""Test the keys of a rule file, and the messages for its errors."""

import json

import jsonschema
import pytest
from ruamel.yaml import YAML

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.config.files import BUNDLED_DIRECTORY, list_bundled_files
from frpcurate.config.json_schemas import build_json_schemas

SCHEMA = """
name: cubes
columns:
  side: {unit: mm, possible: {above: 0}}
  mix: {levels: {dry: [d], wet: []}}
  load: {unit: kN, role: target, possible: {above: 0}}
"""
CUBES = """study,specimen,side,mix,load
Doe 2004,B1,100,dry,300
Doe 2004,B2,100,wet,3.5
Doe 2004,B2,150,wet,700
Roe 2011,1.10,150,D,810
"""


@pytest.fixture
def audit(write):
    def run_audit(rules="", data=CUBES, schema=SCHEMA, **options):
        write("cubes.yaml", schema)
        return fc.audit(
            write("cubes.csv", data), rules=write("r.yaml", f"schema: cubes.yaml\n{rules}"), **options
        )

    return run_audit


def list_kinds(result, severity="error"):
    return result.findings.query("severity == @severity").kind.tolist()


def test_units_codes_markers_and_formulas_each_leave_ledger_lines(audit):
    data = "Ref,ID,a,unit,M,P,note\nDoe,1,4,in,1,0.3,x\n,2,10,cm,2,/,y\n"
    rules = """
missing: /
study: {from: Ref, fill: down}
specimen: {from: ID}
columns:
  side: {from: a, unit_from: unit}
  mix: {from: M, codes: {1: dry, 2: wet}}
  load: {from: P, unit: MN}
  area: {formula: side * side}
"""
    result = audit(rules, data)
    assert result.table.iloc[0].to_dict() == {
        "sheet": "", "row": 2, "study": "Doe", "specimen": "1", "side": 101.6, "mix": "dry",
        "load": 300, "note": "x", "area": pytest.approx(101.6**2),
    }  # fmt: skip
    lines = result.ledger.fillna("").query("row == 3")
    assert lines[["cell", "before", "after", "rule"]].to_numpy().tolist() == [
        ["A3", "", "Doe", "study"],
        ["C3", "10", "100", "unit"],
        ["E3", "2", "wet", "code"],
        ["F3", "/", "", "missing"],
        ["", "", "10000", "formula"],
    ]


def test_a_formula_follows_decisions_and_reconciliations(audit):
    rules = """
columns: {stress: {formula: 1000 * load / side^2}}
reconcile: [{when: side = 150, set: {side: side - 50}, why: x}]
decisions: [{study: doe 2004, specimen: B2, where: side = 100, column: load, was: 3.50, now: 350, why: x}]
"""
    assert audit(rules).table.stress.tolist() == [30, 35, 70, 81]


def test_a_correction_is_in_the_sources_unit_and_a_label_is_text(audit):
    rules = (
        "columns: {side: {unit: cm}}\ndecisions: [{specimen: 1.10, column: side, was: 150, now: 15, why: x}]"
    )
    assert audit(rules).table.side.tolist() == [1000, 1000, 1500, 150]


def test_names_that_differ_only_in_case_are_two_columns(audit):
    data = "study,side,mix,load,D,d\nDoe,1,dry,3,10,4\n"
    assert audit("columns: {cover: {formula: D - d}}", data).table.cover.tolist() == [6]


@pytest.mark.parametrize(
    ("decision", "kind", "expected_message"),
    [
        ("specimen: B2, exclude: true", "ambiguous-decision", "fits 2 rows (3, 4)"),
        ("specimen: B9, exclude: true", "stale-decision", "no such specimen"),
        ("study: Doe 2005, exclude: true", "stale-decision", "Did you mean 'Doe 2004'?"),
        ("specimen: B1, column: load, was: 30, now: 3", "stale-decision", "holds 300"),
        ("specimen: B2, occurrence: 3, exclude: true", "stale-decision", "fits no row"),
        ("specimen: B2, occurrence: 2, exclude: true", "stale-rule", "they differ in side"),
    ],
)
def test_a_decision_that_does_not_fit_blocks_even_a_quarantine(audit, decision, kind, expected_message):
    result = audit(f"decisions:\n  - {{{decision}, why: x}}", quarantine=True)
    assert list_kinds(result) == [kind]
    assert expected_message in result.findings.message[0]
    assert "line 3" in result.findings.message[0]
    assert not result.passed


@pytest.mark.parametrize(
    ("decision", "rows"),
    [
        ("specimen: B2, where: side = 150", [4]),
        ("specimen: B2, all: true", [3, 4]),
        ("study: Doe 2004", [2, 3, 4]),
    ],
)
def test_excluded_rows_are_set_aside_with_their_reason(audit, decision, rows):
    set_aside = (
        audit(f"decisions: [{{{decision}, exclude: true, why: failed in flexure}}]").certify().set_aside
    )
    assert set_aside.row.tolist() == rows
    assert set(set_aside.reason) == {"failed in flexure"}


def test_exact_label_takes_precedence_over_another_letter_case(audit):
    data = "study,specimen,side,mix,load\nDoe,b1,100,dry,3\nDoe,B1,150,dry,4\nDoe,C1,200,wet,5\n"
    for selector, expected_rows in [("B1", [3]), ("c1", [4]), ("B1, all: true", [2, 3])]:
        result = audit(f"decisions: [{{specimen: {selector}, exclude: true}}]", data)
        assert result.certify().set_aside.row.tolist() == expected_rows


def test_a_rule_that_matches_nothing_is_a_warning(audit):
    result = audit("study: {aliases: {Poe: Doe 2004}}\nreconcile: [{when: side = 1, set: {side: 2}, why: x}]")
    assert list_kinds(result, "warning").count("unused-rule") == 2
    assert result.passed


def test_rows_left_outside_the_table_are_reported(audit):
    assert "rows-outside-table" in list_kinds(audit("table: {rows: 2-4}"))


def test_a_warning_about_the_rules_can_be_accepted(audit):
    assert list_kinds(audit("ignore: [nosuch]"), "warning").count("unused-rule") == 1
    assert "unused-rule" not in list_kinds(
        audit("ignore: [nosuch]\ndecisions: [{accept: unused-rule, why: x}]"), "warning"
    )


@pytest.mark.parametrize(("cited", "skip"), [("Roe,B3,100,dry,1", "[3]"), ("Roe,,,,", "[]")])
def test_a_citation_on_an_unread_row_still_holds_for_the_rows_below(audit, cited, skip):
    data = f"study,specimen,side,mix,load\nDoe,B1,100,dry,3\n{cited}\n,B4,150,wet,7\n"
    assert audit(f"study: {{fill: down}}\ntable: {{skip: {skip}}}", data).table.study.tolist() == [
        "Doe",
        "Roe",
    ]


def test_a_label_is_not_taken_for_the_header(audit):
    rules = (
        "study: {from: A}\nspecimen: {from: B}\ncolumns: {side: {from: C}, mix: {from: D}, load: {from: E}}"
    )
    data = "who,id,x,y,z,n\nDoe,1,100,dry,3,1\nDoe,B,100,wet,4,2\nDoe,3,150,wet,7,3\n"
    assert audit(rules, data).table.load.tolist() == [3, 4, 7]


def test_an_error_cannot_be_accepted(audit):
    result = audit("decisions: [{specimen: B1, accept: impossible, why: x}]", CUBES.replace("300", "-3"))
    assert list_kinds(result) == ["impossible"]


@pytest.mark.parametrize("line", ["fix", "accept"])
@pytest.mark.parametrize("labels", [True, False])
def test_the_lines_that_a_finding_offers_settle_it(write, line, labels):
    table = generate_synthetic_beams(200).assign(specimen="B: 1" if labels else None)
    table.loc[7, "fc"] = round(table.fc[7] * 5, 1)
    table.loc[50, "d"] *= 10
    table["Ef"] /= 1000
    table.loc[99, "Ef"] /= 10
    rules = "schema: frp-shear\ncolumns: {Ef: {unit: GPa}}\n"
    warnings = fc.audit(table, rules=write("r.yaml", rules)).findings.query("severity == 'warning'")
    assert set(warnings.row) >= {9, 52, 101}
    settled = fc.audit(
        table,
        rules=write(
            "r.yaml",
            rules + "decisions:\n" + "\n".join(warnings[line].unique()).replace("[the right value]", "35"),
        ),
    )
    assert settled.findings.query("severity != 'note'").empty
    if line == "fix":
        assert settled.table.Ef[99] == pytest.approx(generate_synthetic_beams(200).Ef[99])


def test_a_placeholders_fix_skips_the_cells_where_zero_is_real():
    table = generate_synthetic_beams(200).rename(columns={"bw": "width"})
    row = table.index[table.rho_sv > 0][0]
    table.loc[row, "fyv"] = 0
    fixes = fc.audit(table).findings.query("kind == 'placeholder'").fix.tolist()
    assert len(fixes) == 1
    assert "column: fyv, was: 0, now: null" in fixes[0]


def test_an_offered_line_means_the_same_row_after_re_sorting(write):
    table = generate_synthetic_beams(16).assign(specimen=None, Vf=50.0)
    table.loc[3, "alpha"] = None
    line = fc.audit(table, schema="frp-shear").findings.query("kind == 'missing'").fix.iloc[0]
    rules = write("r.yaml", f"schema: frp-shear\ndecisions:\n{line}")
    assert fc.audit(table[::-1], rules=rules).certify().set_aside.row.tolist() == [14]


def test_all_errors_are_reported_together_with_their_lines(audit):
    rules = """\
columns:
  side: {from: sied, unit: kN}
  load: {unit: Mpaa, mising: 0}
  mix: {codes: {1: dyr}}
reconcile:
  - {when: laod > 1, set: {side: 1}, why: x}
study: {fill: dwon}
"""
    with pytest.raises(fc.FrpcurateError) as error_info:
        audit(rules)
    message = str(error_info.value)
    assert message.startswith("7 mistakes")
    for line, expected_text in [
        (3, "Did you mean 'side'"),
        (3, "cannot be converted"),
        (4, "Did you mean 'MPa'"),
        (4, "Did you mean 'missing'"),
        (5, "Did you mean 'dry'"),
        (7, "Did you mean 'load'"),
        (8, "Did you mean 'down'"),
    ]:
        assert any(
            f"line {line}:" in error_line and expected_text in error_line
            for error_line in message.splitlines()
        ), expected_text


def test_all_errors_in_a_schema_are_reported_together(audit):
    schema = (
        SCHEMA + "  area: {role: inptu, unit: acres of}\nidentities:\n  - {column: aera, equals: sied^2}\n"
    )
    with pytest.raises(
        fc.FrpcurateError, match=r"(?s)4 mistakes.*line 7.*'input'.*not a unit.*line 9.*'area'.*'side'"
    ):
        audit(schema=schema)


@pytest.mark.parametrize(
    ("rules", "expected_message"),
    [
        ("columns: [a", "not valid YAML"),
        ("format: 2", "later frpcurate"),
        ("missing: a\nmissing: b", "given twice"),
        ("table: {header: 3-1}", "range of rows"),
        ("table: {header: 1-}", "at most 12 rows"),
        ("table: {set: {group: a}}", "kept for frpcurate"),
        ("table: [{rows: 2-4}, {rows: 4-5}]", "row 4 would be read twice"),
        ("decisions: [{specimen: B1, column: load, was: 1, now: [the right value], why: x}]", "one value"),
        ("encoding: klingon", "no encoding"),
        ("decisions: [{specimen: B1, column: load, now: 1, why: x}]", "needs `column`, `was` and `now`"),
        ("reconcile: [{when: side + 1, exclude: true, why: x}]", "must be a condition"),
        ("a: " + "[" * 200 + "]" * 200, "nests past the limit"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
            "past the limit",
        ),
        ("columns: {a: {formula: '" + "1+" * 300 + "1'}}", "nests past the limit"),
    ],
)
def test_an_invalid_rule_file_gets_a_clear_message(audit, rules, expected_message):
    with pytest.raises(fc.FrpcurateError, match=expected_message):
        audit(rules)


@pytest.mark.parametrize(
    "expression",
    [
        "(select content from read_text('{file}'))",
        "read_text('{file}')",
        "getenv('HOME')",
        "1; copy (select 1) to '{file}'",
        "side in (from '{file}')",
        "repeat('x', 1000000000)",
        "random()",
        "sum(side) over ()",
    ],
)
def test_an_expression_reaches_nothing_but_its_row(audit, write, expression):
    file = write("private.csv", "1")
    with pytest.raises(fc.FrpcurateError, match="line 2"):
        audit(f"columns: {{a: {{formula: {json.dumps(expression.format(file=file))}}}}}")
    assert file.read_text() == "1"


def test_a_yaml_tag_runs_nothing(audit, tmp_path):
    with pytest.raises(fc.FrpcurateError):
        audit(f"encoding: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert not (tmp_path / "made").exists()


def test_replicates_are_reduced_in_the_ledger(audit):
    data = audit(
        "replicates: {}\ncolumns: {half: {formula: load / 2}}",
        CUBES.replace("B2,100,wet,3.5", "B2,100,dry,310"),
    ).certify()
    assert data.table.load.tolist() == [305, 700, 810]
    assert data.table.half[0] == 152.5
    assert data.certificate["replicates"]["sd"] == pytest.approx(50**0.5)
    assert data.ledger.query("rule == 'replicates'").after.tolist() == ["305", "set aside"]


@pytest.mark.parametrize("name", list_bundled_files("schemas"))
def test_bundled_schemas_have_no_errors(name):
    assert list(fc.load_schema(name).find_errors()) == []


@pytest.mark.parametrize(
    ("kind", "directory_name"), [("schema", "schemas"), ("rules", "rules"), ("study", "data/studies")]
)
def test_the_json_schemas_are_current_and_accept_the_bundled_files(kind, directory_name):
    bundled_schema = json.loads((BUNDLED_DIRECTORY / "schemas" / f"{kind}.schema.json").read_text())
    assert bundled_schema == json.loads(json.dumps(build_json_schemas()[f"{kind}.schema.json"]))
    for path in list_bundled_files(directory_name).values():
        jsonschema.validate(json.loads(json.dumps(YAML(typ="safe").load(path))), bundled_schema)
