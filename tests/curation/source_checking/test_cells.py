"""Test the status of single cells, and the findings on whole columns and rows."""

import pytest

from data.generate_papers import build_pdf
from tests.curation.source_checking import tubes
from tests.curation.source_checking.tubes import ROWS, get_cells, get_findings


@pytest.fixture
def check_table(audit_with_papers):
    """Return a function that audits a table against the plain paper, with `sentences` on its first page."""

    def check(table, *sentences):
        paper = build_pdf([tubes.build_front_page(*sentences), tubes.build_table_page()])
        return audit_with_papers(table, {"a.pdf": paper})

    return check


@pytest.mark.parametrize(
    ("value", "explanation"), [(1183.6, "previous specimen in the table, TB-1"), (1688.1, "calculated value")]
)
def test_contradiction_suggests_the_printed_value_and_names_the_origin(check_table, value, explanation):
    table = tubes.build_database()
    table.loc[4, "Nexp (kN)"] = value
    (finding,) = get_findings(check_table(table), "source-mismatch").itertuples()
    assert (finding.cell, finding.suggestion, finding.severity) == ("G6", "1753.7", "warning")
    assert explanation in finding.message


def test_rounded_values_in_another_unit_are_confirmed_in_that_unit(check_table):
    table = tubes.build_database()
    table["Nexp (MN)"] = (table.pop("Nexp (kN)") / 1000).round(2)
    cells = get_cells(check_table(table))
    assert set(cells["status"]) == {"confirmed"}
    assert cells.loc["G2", "paper_value"] == 0.7018


@pytest.mark.parametrize(
    ("sentence", "expected_status"),
    [
        ("All tubes had a length of 750 mm.", "confirmed"),
        ("The tubes were 0.75 m long.", "confirmed"),
        ("For each tube, L = 750 mm.", "confirmed"),
        ("The platens were 750 mm wide.", "in-text"),
        ("The tubes had lengths of 750 and 900 mm.", "in-text"),
        ("The length was limited by the 750 kN jack.", "in-text"),
        ("The tubes were short.", "not-found"),
    ],
)
def test_constant_is_confirmed_only_beside_its_name(check_table, sentence, expected_status):
    cells = get_cells(check_table(tubes.build_database().assign(**{"L (mm)": 750}), sentence))
    assert set(cells.loc[cells["column"] == "L", "status"]) == {expected_status}


def test_stated_constant_contradicts_a_single_other_value(check_table):
    table = tubes.build_database().assign(**{"L (mm)": [750, 750, 570, 750, 750, 750]})
    result = check_table(table, "All tubes had a length of 750 mm.")
    assert get_cells(result).loc["H4", ["status", "paper_value"]].tolist() == ["contradicted", 750]
    assert result.audit.source_check.details.excerpts[0].image.startswith(b"\x89PNG")


def test_exchanged_columns_are_contradicted(check_table):
    table = tubes.build_database().rename(columns={"fy (MPa)": "fc (MPa)", "fc (MPa)": "fy (MPa)"})
    result = check_table(table)
    cells = get_cells(result)
    assert set(cells.loc[cells["column"].isin(["fy", "fc"]), "status"]) == {"contradicted"}
    assert get_findings(result, "source-mismatch")["summary"].str.contains("is exchanged with").all()


@pytest.mark.parametrize(
    ("column", "values", "description"),
    [
        ("Nexp (kN)", [row[6] for row in ROWS], "holds the calculated values"),
        ("Nexp (kN)", [row[5] for row in [*ROWS[1:], ROWS[0]]], "displaced by one row"),
        ("fc (MPa)", [round(0.8 * row[4], 1) for row in ROWS], "0.8 times.*cube and cylinder"),
        ("t (mm)", [5.1, 6.3, 7.9, 2.2, 8.4, 9.6], "differs from the paper"),
    ],
)
def test_wrong_column_is_one_finding_and_confirms_nothing(check_table, column, values, description):
    result = check_table(tubes.build_database().assign(**{column: values}))
    findings = result.findings[result.findings["kind"].isin(["source-mismatch", "source-column"])]
    assert findings["cause"].nunique() == 1
    assert findings["summary"].str.contains(description).all()
    assert tubes.count_confirmed(result) == tubes.CELL_COUNT - len(ROWS)


def test_specimens_that_the_database_lacks_are_named(check_table):
    result = check_table(tubes.build_database().drop(index=[1, 5]))
    assert get_findings(result, "source-coverage")["summary"].tolist() == [
        "a.pdf has specimens that the database lacks: TA-2 and TB-3."
    ]


def test_mistyped_label_is_reported_and_its_values_are_confirmed(check_table):
    table = tubes.build_database()
    table.loc[5, "specimen"] = "TA-3"
    result = check_table(table)
    assert get_findings(result, "source-mismatch")[["cell", "suggestion"]].to_numpy().tolist() == [
        ["B7", "TB-3"]
    ]
    assert tubes.count_confirmed(result) == tubes.CELL_COUNT
