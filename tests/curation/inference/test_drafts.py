"""The rule file and schema that an audit drafts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.curation.loading import read_table
from tests.curation.inference.test_layout import LAYOUTS
from tests.dowels import BLOCKS, HEADER, ROWS, save_csv, save_workbook, studies

RNG = np.random.default_rng(1)
JOINTS = pd.DataFrame(
    {
        "study": np.repeat(["Doe 2001", "Roe 2005", "Poe 2012"], 6),
        "specimen": [f"J{number}" for number in range(18)],
        "bc": np.repeat([150.0, 200.0, 300.0], 6),
        "fc": np.repeat([28.5, 41.0, 35.2], 6),
        "Ef": np.repeat([230000.0, 165000.0, 73000.0], 6),
        "tf": np.repeat([0.165, 1.2, 0.36], 6),
        "bf": RNG.choice([25.0, 50.0, 80.0], 18),
        "L": RNG.choice([100.0, 250.0, 400.0], 18),
        "Pu": RNG.uniform(6, 30, 18).round(2),
    }
)
SLABS = pd.DataFrame(
    {
        "Author": np.repeat(["Doe 2001", "Roe 2005"], 4),
        "Slab": [f"S{number}" for number in range(8)],
        "d (mm)": [100, 120, 100, 150, 200, 210, 180, 200],
        "c (mm)": [200, 200, 250, 250, 300, 300, 260, 260],
        "rho (%)": [0.8, 1.2, 0.8, 1.5, 0.5, 1.0, 0.75, 1.1],
        "fc (MPa)": [30, 32, 28, 35, 40, 42, 38, 45],
        "Vtest (kN)": [250, 380, 270, 560, 700, 950, 690, 900],
    }
)


def audit_with_draft(audit, source, tmp_path):
    output_directory = audit.save(tmp_path / "draft")
    return fc.audit(source, rules=output_directory / "rules.yaml", quarantine=True)


def assert_matches_joints(audit):
    assert audit.summary()["schema"] == "frp-bond"
    pd.testing.assert_frame_equal(audit.table[list(JOINTS)[2:]], JOINTS.iloc[:, 2:], rtol=1e-4)


@pytest.mark.parametrize(
    "layout", ["totals", "cited in the middle", "cited on its own row", "lookup beside", "no header"]
)
def test_unchanged_draft_gives_the_same_table_and_certifies(layout, tmp_path):
    source = save_csv(tmp_path / "joints.csv", LAYOUTS[layout])
    audit = fc.audit(source)
    assert audit.passed
    assert not audit.summary()["certified"]
    second_audit = audit_with_draft(audit, source, tmp_path)
    pd.testing.assert_frame_equal(second_audit.table, audit.table)
    assert second_audit.summary()["rows_certified"] == len(ROWS)


@pytest.mark.parametrize(
    "csv_options",
    [{"separator": ";", "decimal": ","}, {"encoding": "utf-16", "separator": "\t"}, {"encoding": "cp1252"}],
    ids=["decimal commas", "utf-16", "cp1252"],
)
def test_csv_dialects_give_the_same_findings(csv_options, tmp_path):
    rows = [HEADER, *ROWS, ROWS[2]]
    expected = fc.audit(save_csv(tmp_path / "plain.csv", rows))
    actual = fc.audit(save_csv(tmp_path / "other.csv", rows, **csv_options))
    assert "duplicate-row" in set(expected.findings.kind)
    pd.testing.assert_frame_equal(actual.table, expected.table)
    findings = actual.findings.query("kind != 'assumed-encoding'")
    pd.testing.assert_frame_equal(findings, expected.findings)


def test_drafted_schema_has_units_and_roles():
    frame = pd.DataFrame(ROWS, columns=HEADER)
    frame.insert(0, "No.", range(1, len(frame) + 1))
    frame["species"] = np.resize(["spruce", "oak"], len(frame))
    frame["Failure mode"] = np.resize(["splitting", "bearing", "bearing"], len(frame))
    frame["F predicted (kN)"] = (frame["F test (kN)"] * np.linspace(0.8, 1.2, len(frame))).round(1)
    schema = fc.audit(frame).audit.schema
    assert schema.target == "F test"
    assert schema.inputs == ("d", "t", "density", "fu", "n")
    assert [schema.columns[name].unit for name in ("d", "density", "n", "F test")] == [
        "mm",
        "kg/m^3",
        None,
        "kN",
    ]
    assert not any(column.usual for column in schema.columns.values())


def test_bundled_schema_is_recognized_by_headers_and_values():
    frame = JOINTS.assign(Ef=JOINTS.Ef / 1000, Pu=JOINTS.Pu * 1000, glue="epoxy")
    frame = frame.rename(columns={"fc": "f′c", "Ef": "E_frp", "L": "Bond length", "Pu": "Pmax"})  # noqa: RUF001
    audit = fc.audit(frame)
    assert_matches_joints(audit)
    assert "unit: GPa" in audit.rules
    assert set(audit.table.glue) == {"epoxy"}


def test_inches_and_psi_are_inferred_from_the_values():
    inches = {name: (JOINTS[name] / 25.4).round(7) for name in ("bc", "tf", "bf", "L")}
    psi = {name: JOINTS[name] / 0.00689476 for name in ("fc", "Ef")}
    assert_matches_joints(fc.audit(JOINTS.assign(**inches, **psi, Pu=JOINTS.Pu / 4.44822)))


def test_bundled_schema_is_recognized_from_unit_only_headers(tmp_path):
    units = ["Reference", "Specimen", "(mm)", "(MPa)", "(MPa)", "(mm)", "(mm)", "(mm)", "(kN)"]
    assert_matches_joints(fc.audit(save_csv(tmp_path / "units.csv", [units, *JOINTS.to_numpy().tolist()])))


@pytest.mark.parametrize(
    "frame",
    [JOINTS.drop(columns="bc"), JOINTS.assign(tf=JOINTS.tf * 1e5), JOINTS.rename(columns={"Pu": "Pu (mm)"})],
    ids=["missing column", "values of another quantity", "a unit of another quantity"],
)
def test_partial_schema_match_is_suggested_but_not_used(frame):
    audit = fc.audit(frame)
    assert "schema: schema.yaml" in audit.rules
    assert "Try --schema frp-bond" in audit.rules


def test_unit_columns_convert_each_row():
    frame = pd.DataFrame(
        {
            "Specimen": ["A", "B", "C", "D"],
            "D": [100, 4, 150, 20],
            "D unit": ["mm", "in", "mm", "cm"],
            "L": [300, 12, 3, 600],
            "L unit": ["mm", "in", "xD", "mm"],
            "stress": [30, 300, 4, 25],
            "Unit": ["MPa", "kg/cm2", "ksi", "MPa"],
            "P": [500, 50, 100, 700],
            "P_units": ["kN", "tonne", "kips", "kN"],
        }
    )
    expected = [
        [100, 300, 30, 500],
        [101.6, 304.8, 29.42, 490.33],
        [150, 450, 27.58, 444.82],
        [200, 600, 25, 700],
    ]
    np.testing.assert_allclose(fc.audit(frame).table[["D", "L", "stress", "P"]], expected, rtol=1e-4)


def test_unit_suffixes_and_missing_markers_are_read():
    frame = pd.DataFrame(ROWS, columns=HEADER).astype({"n": object})
    frame["moisture"] = [f"{10 + index % 4}.5%" for index in range(len(frame))]
    frame.loc[[1, 2, 3, 4], "n"] = ["/", "unknown", "#DIV/0!", "two"]
    frame.loc[5, "Specimen"] = "NA"
    audit = fc.audit(frame)
    assert audit.table.moisture[:2].tolist() == [10.5, 11.5]
    assert audit.audit.schema.columns["moisture"].unit == "percent"
    assert audit.table.specimen[5] == "NA"
    findings = audit.findings.query("column == 'n' and severity != 'note'")
    assert set(findings.value) == {"#DIV/0!", "two"}


def test_codes_come_from_a_legend_or_are_left_to_the_user():
    codes = [1, 1, 2, 2, 1, 2, 1, 1]
    audit = fc.audit(SLABS.assign(**{"Column shape (1=square, 2=circular)": codes}), schema="punching")
    assert audit.table["shape"].tolist() == [{1: "square", 2: "circular"}[code] for code in codes]
    assert audit.table.rho[0] == 0.008
    assert not audit.summary()["certified"]
    audit = fc.audit(SLABS.assign(**{"Column shape": codes}), schema="punching")
    assert "TO DO: add `codes`" in audit.rules
    assert "TO DO: shape:" in fc.audit(SLABS, schema="punching").rules


def test_summary_row_under_exact_headers_is_never_certified(tmp_path):
    mean = ["Mean", None, *JOINTS.iloc[:, 2:].mean()]
    source = save_csv(tmp_path / "joints.csv", [list(JOINTS), *JOINTS.to_numpy().tolist(), mean])
    audit = fc.audit(source, schema="frp-bond")
    assert len(audit.table) == len(JOINTS)
    assert "skipped-row" in set(audit.findings.kind)
    (tmp_path / "rules.yaml").write_text("schema: frp-bond\n")
    assert "summary-row" in set(fc.audit(source, rules=tmp_path / "rules.yaml").findings.kind)


@pytest.mark.parametrize("shuffled", [False, True])
def test_groups_are_inferred_where_nothing_names_the_study(shuffled, tmp_path):
    frame = pd.DataFrame([row for block in studies(20) for row in block], columns=HEADER)
    frame = frame.sample(frac=1, random_state=0) if shuffled else frame
    source = frame.drop(columns=["Reference", "Specimen"])
    audit = fc.audit(source)
    assert "inferred-study" in set(audit.findings.kind)
    groups = audit.table.study.groupby(frame.Reference.to_numpy())
    assert (groups.nunique() == 1).mean() >= 0.9
    assert audit.table.study.nunique() >= 15
    assert audit_with_draft(audit, source, tmp_path).table.study.equals(audit.table.study)


def test_options_override_inferred_roles():
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(rig=lambda frame: np.where(frame.n > 2, "big", "small"))
    audit = fc.audit(frame, study="rig+C", specimen="A", target="t (mm)")
    assert audit.table.study[0] == f"{frame.rig[0]} {ROWS[0][2]}"
    assert audit.table.specimen.tolist() == frame.Reference.tolist()
    assert audit.audit.schema.target == "t"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sheet": "Dta"}, "no sheet named 'Dta'. Did you mean 'Data'"),
        ({"sheet": "Notes"}, "Sheet 'Notes' of joints.xlsx has no table of specimens"),
        ({"study": "Referense"}, "--study: no column is headed 'Referense'. Did you mean 'Reference'"),
        ({"target": "Specimen"}, "--target: column B holds no numbers"),
    ],
)
def test_invalid_option_raises_an_error_that_names_it(options, message, tmp_path):
    path = save_workbook(tmp_path / "joints.xlsx", {"Data": [HEADER, *ROWS], "Notes": [["Compiled by us"]]})
    with pytest.raises(fc.FrpcurateError, match=message):
        fc.audit(path, **options)


def test_sheets_with_other_columns_share_one_table(tmp_path):
    first_sheet_rows = len(BLOCKS[0] + BLOCKS[1])
    second = [[row[1], row[0], *row[3:], 12] for row in ROWS[first_sheet_rows:]]
    sheets = {
        "A": [HEADER, *ROWS[:first_sheet_rows]],
        "B": [["Label", "Authors", *HEADER[3:], "moisture (%)"], *second],
    }
    table = fc.audit(save_workbook(tmp_path / "joints.xlsx", sheets)).table
    assert table.study.tolist() == [row[0] for row in ROWS]
    assert table.t.tolist() == [row[3] for row in ROWS]
    is_first_sheet = [True] * first_sheet_rows + [False] * len(second)
    assert table.d.notna().tolist() == table.moisture.isna().tolist() == is_first_sheet


@settings(max_examples=15)
@given(
    st.lists(
        st.text(max_size=6) | st.sampled_from(["A", "row", "study", "null", "#", "d", "$B", "x: y"]),
        min_size=4,
        max_size=4,
    )
)
def test_any_headers_keep_their_columns(headers):
    frame = pd.DataFrame(ROWS, columns=[*HEADER[:3], *headers, HEADER[-1]])
    table = fc.audit(frame, study="$A", specimen="$B").table
    np.testing.assert_array_equal(table.iloc[:, 4:], frame.iloc[:, 2:])


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        *[
            ("load, kN", "kN"),
            ("P_kN", "kN"),
            ("f [N/mm²]", "N/mm^2"),
            ("Moment (M) [kN.m]", "kN*m"),
            ("ratio%", "percent"),
        ],
        *[
            (header, None)
            for header in ("D_in", "f_cm", "R. M.", "Moment (M)", "Spacing (s)", "M/m", "n (1)")
        ],
    ],
)
def test_header_units_are_drafted(header, unit):
    rules = read_table(pd.DataFrame(ROWS, columns=[*HEADER[:2], header, *HEADER[3:]])).rules.value
    assert next(iter(rules.columns.values())).unit == unit


def test_synthetic_data_keeps_its_label(tmp_path):
    def is_synthetic(title):
        return read_table(
            save_csv(tmp_path / "joints.csv", [[title], HEADER, *ROWS])
        ).rules.value.source.synthetic

    assert is_synthetic("Synthetic data for a class")
    assert not is_synthetic("Joints with synthetic resin")
    assert read_table(fc.example("bond")).rules.value.source.synthetic


def test_results_are_no_inputs():
    table = generate_synthetic_beams(80)[["study", "bw", "d", "fc", "tf"]].rename(
        columns={"bw": "wall", "d": "height"}
    )
    table["Axial load (kN)"] = table.wall * 2
    table["Yield force (kN)"] = generate_synthetic_beams(80).Vf * 0.8
    table["Drift (%)"] = generate_synthetic_beams(80).Vf.round() / 50
    table["Vexp (kN)"] = generate_synthetic_beams(80).Vf
    assert fc.audit(table).audit.schema.inputs == ("wall", "height", "fc", "tf", "Axial load")
