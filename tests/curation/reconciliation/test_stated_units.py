"""A unit that a sheet states is converted or reported, and a header matches only its own quantity."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import frpcurate as fc

KIP_IN_KN = 4.4482216
SCHEMA = """
name: ties
columns:
  d: {unit: mm, headers: [deff], possible: {above: 0}, usual: {min: 60, max: 900}}
  fc: {unit: MPa, possible: {above: 0, max: 300}, usual: {min: 10, max: 100}}
  fy: {unit: MPa, required: false, headers: [fsy], possible: {min: 0, max: 2500}, usual: {max: 800}}
  rho: {unit: ratio, possible: {min: 0, max: 0.1}, usual: {max: 0.03}}
  V: {unit: kN, role: target, possible: {above: 0}, usual: {max: 800}}
"""
TIES = pd.DataFrame(
    {
        "study": np.repeat(["Doe 2001", "Roe 2005"], 4),
        "specimen": [f"T{number}" for number in range(8)],
        "d": [196.0, 210, 250, 305, 180, 410, 275, 330],
        "fc": [31.5, 42.0, 28.4, 51.9, 36.2, 44.8, 39.1, 25.7],
        "fy": [542.0, 420, 460, 510, 395, 480, 530, 445],
        "rho": [0.0026, 0.011, 0.0075, 0.014, 0.009, 0.0052, 0.018, 0.0064],
        "V": [124.3, 161.2, 148.9, 277.5, 118.6, 302.4, 251.7, 169.8],
    }
)
IN_KIPS = TIES.assign(V=TIES["V"] / KIP_IN_KN)


def list_rows(frame, **headers):
    return [[headers.get(name, name) for name in frame], *frame.to_numpy().tolist()]


def list_conflicts(audit):
    return audit.findings.query("kind == 'unit-conflict' and severity == 'error'")["message"].tolist()


def assert_true_values(audit):
    assert list_conflicts(audit) == []
    for name in ("d", "fc", "fy", "rho", "V"):
        assert audit.table[name].tolist() == pytest.approx(TIES[name].tolist(), rel=1e-6), name


@pytest.fixture
def run_audit(tmp_path):
    """Return a function that audits sheets of rows against SCHEMA, with `rules` or with none."""
    (tmp_path / "schema.yaml").write_text(SCHEMA)

    def run(*sheets, rules=None, percent_cells=()):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for number, rows in enumerate(sheets, 1):
            sheet = workbook.create_sheet(f"S{number}")
            for row in rows:
                sheet.append(row)
        for address in percent_cells:
            workbook["S1"][address].number_format = "0.00%"
        workbook.save(tmp_path / "ties.xlsx")
        if rules is None:
            return fc.audit(tmp_path / "ties.xlsx", schema=tmp_path / "schema.yaml")
        (tmp_path / "rules.yaml").write_text(rules if "schema:" in rules else f"schema: schema.yaml\n{rules}")
        return fc.audit(tmp_path / "ties.xlsx", rules=tmp_path / "rules.yaml")

    return run


def test_a_rule_with_no_unit_converts_the_headers(run_audit):
    audit = run_audit(list_rows(IN_KIPS, V="V (kips)"), rules="columns: {V: {from: V (kips)}}")
    assert_true_values(audit)


def test_a_schema_finds_required_and_optional_columns_under_name_and_unit(run_audit):
    frame = IN_KIPS.assign(fy=TIES["fy"] / 0.0980665)
    audit = run_audit(list_rows(frame, V="V, kips", fy="fy (kg/cm2)"))
    assert_true_values(audit)
    assert audit.audit.is_certifiable()


@pytest.mark.parametrize("table", ["{header: 1-2}", "{header: 1, skip: 2}", "{header: 1, rows: 3-}"])
def test_a_units_row_is_converted_wherever_the_rules_put_it(run_audit, table):
    header, *rows = list_rows(IN_KIPS)
    unit_row = [None, None, "mm", "N/mm²", "[MPa]", "-", "kips"]
    assert_true_values(run_audit([header, unit_row, *rows], rules=f"table: {table}"))


@pytest.mark.parametrize("second_cell", ["Results (kips)", None])
def test_a_group_header_applies_to_columns_of_its_dimension(run_audit, second_cell):
    groups = [None, None, None, None, None, "Results (kips)", second_cell]
    assert_true_values(run_audit([groups, *list_rows(IN_KIPS)], rules="table: {header: 2}"))


def test_a_repeated_header_changes_the_unit_below_it(run_audit):
    rows = [*list_rows(TIES[:4], V="V (kN)"), *list_rows(IN_KIPS[4:], V="V (kips)")]
    assert_true_values(run_audit(rows, rules="table: {skip: 6}"))
    (message,) = list_conflicts(run_audit(rows, rules="table: {skip: 6}\ncolumns: {V: {unit: kN}}"))
    assert "Cell G6" in message


def test_a_draft_converts_a_repeated_header_and_another_sheet(run_audit):
    first = list_rows(TIES[:4], d="deff", V="V (kN)")
    second = list_rows(IN_KIPS[4:], d="deff", V="V (kips)")
    for sheets in ([first + second], [first, second]):
        draft = run_audit(*sheets)
        assert_true_values(draft)
        assert_true_values(run_audit(*sheets, rules=draft.rules))


def test_a_cell_states_its_own_unit(run_audit):
    rows = list_rows(TIES)
    rows[1][2] = "19.6 cm"
    rows[2][5] = "1.1%"
    assert_true_values(run_audit(rows))
    rows[3][2] = "10M"
    assert run_audit(rows).audit.errors["cell"].tolist() == ["C4"]


def test_a_rule_that_contradicts_the_header_blocks_certification(run_audit):
    audit = run_audit(list_rows(IN_KIPS, V="V (kips)"), rules="columns:\n  V: {unit: kN}")
    (message,) = list_conflicts(audit)
    for expected in ("Cell G1", "line 3", "`unit: kip`", "`wrong_header_unit: kip`"):
        assert expected in message
    assert not audit.audit.is_certifiable(quarantine=True)


def test_a_conflict_in_a_column_outside_the_schema_is_an_error(run_audit):
    rows = list_rows(TIES.assign(cover=25.0), cover="cover (in)")
    assert list_conflicts(run_audit(rows, rules="columns: {cover: {unit: mm}}"))


def test_a_header_and_its_units_row_must_agree(run_audit):
    header, *rows = list_rows(TIES, V="V (kN)")
    unit_row = [None, None, "mm", "MPa", "MPa", "-", "kips"]
    (message,) = list_conflicts(run_audit([header, unit_row, *rows], rules="table: {header: 1-2}"))
    assert "G1" in message
    assert "G2" in message


def test_a_header_that_is_known_to_be_wrong_is_not_applied_until_it_changes(run_audit):
    rules = "columns: {V: {unit: kN, wrong_header_unit: N}}"
    assert_true_values(run_audit(list_rows(TIES, V="V (N)"), rules=rules))
    assert list_conflicts(run_audit(list_rows(IN_KIPS, V="V (kips)"), rules=rules))


def test_an_ambiguous_header_unit_needs_a_rule(run_audit):
    rows = list_rows(TIES.assign(V=TIES["V"] / 9.80665), V="V (tons)")
    assert "short_ton_force" in list_conflicts(run_audit(rows))[0]
    assert_true_values(run_audit(rows, rules="columns: {V: {unit: tonf}}"))


@pytest.mark.parametrize("header", ["rho (%)", "rho"])
@pytest.mark.parametrize("formatted_count", [3, 8])
def test_a_percent_format_states_the_cells_unit(run_audit, header, formatted_count):
    rho = TIES["rho"].where(TIES.index < formatted_count, TIES["rho"] * 100)
    rows = list_rows(TIES.assign(rho=rho), d="deff", rho=header)
    percent_cells = [f"F{index + 2}" for index in range(formatted_count)]
    draft = run_audit(rows, percent_cells=percent_cells)
    assert_true_values(run_audit(rows, rules=draft.rules, percent_cells=percent_cells))


@pytest.mark.parametrize("values", ["was: 0.0026, now: 0.003", "was: 0.26%, now: 0.3%"])
def test_a_correction_of_a_percent_cell(run_audit, values):
    rules = f"decisions: [{{specimen: T0, column: rho, {values}, why: Table 2}}]"
    percent_cells = [f"F{row}" for row in range(2, 10)]
    audit = run_audit(list_rows(TIES, rho="rho (%)"), rules=rules, percent_cells=percent_cells)
    assert audit.table["rho"][0] == 0.003


def test_a_percent_format_on_a_length_is_an_error(run_audit):
    assert run_audit(list_rows(TIES), percent_cells=["C3"]).audit.errors["cell"].tolist() == ["C3"]


def test_a_capital_letter_is_another_quantity(run_audit):
    audit = run_audit(list_rows(TIES.assign(D=TIES["d"] + 50), d="deff"))
    assert_true_values(audit)
    with pytest.raises(fc.FrpcurateError, match="no header has its name"):
        run_audit(list_rows(TIES, d="D (mm)"), rules="")


def test_headers_in_one_letter_case_match(run_audit):
    audit = run_audit(list_rows(TIES.rename(columns=str.upper)))
    assert_true_values(audit)
    assert audit.audit.is_certifiable()


def test_an_optional_column_under_an_alias_is_not_left_empty(run_audit):
    assert_true_values(run_audit(list_rows(TIES, fy="fsy (MPa)")))


def test_a_draft_follows_the_unit_system_of_most_columns(run_audit):
    assert_true_values(run_audit(list_rows(IN_KIPS, d="deff", V="V (kips)")))
    imperial = IN_KIPS.assign(d=TIES["d"] / 25.4, fc=TIES["fc"] / 0.00689475729, fy=TIES["fy"] / 6.89475729)
    assert_true_values(run_audit(list_rows(imperial, d="deff (in)", fc="fc (psi)", V="V (kips)")))


def test_a_doubtful_unit_is_a_question_until_the_rule_file_answers_it(run_audit):
    rows = list_rows(TIES.assign(d=TIES["d"] / 10), d="deff")
    draft = run_audit(rows)
    assert "guessed_unit: cm" in draft.rules
    unanswered = run_audit(rows, rules=draft.rules)
    assert len(list_conflicts(draft)) == len(list_conflicts(unanswered)) == 1
    assert not unanswered.audit.is_certifiable(quarantine=True)
    answered = run_audit(rows, rules=draft.rules.replace("guessed_unit:", "unit:"))
    assert_true_values(answered)
    assert answered.audit.is_certifiable()


def test_a_drafted_schema_has_the_units_of_other_fields():
    headers = {
        "d": "Grain size ($\\mu$m)",
        "fc": "T (oC)",
        "fy": "Conductivity (S cm-1)",
        "rho": "Dose (g/cm$^3$)",
    }
    columns = fc.audit(TIES.rename(columns=headers)).audit.schema.columns
    assert [column.unit for column in columns.values() if column.unit] == ["um", "degC", "S/cm", "g/cm^3"]


def test_an_alias_with_unusual_values_is_still_read(run_audit):
    audit = run_audit(list_rows(TIES.assign(fy=TIES["fy"] + 900), fy="fsy (MPa)"))
    assert audit.table["fy"].tolist() == (TIES["fy"] + 900).tolist()


def test_a_row_of_symbols_is_not_a_row_of_units(run_audit):
    descriptions = [None, None, "Depth", "Concrete", "Steel", "Ratio", "Axial load"]
    rules = "table: {header: 1-2}\ncolumns: {V: {from: N}}"
    assert_true_values(run_audit([descriptions, *list_rows(TIES, V="N")], rules=rules))
