"""The target, results, identifiers and shared columns of a drafted schema."""

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from tests.dowels import AUTHORS, save_workbook

STUDY_COUNT = 8
ROWS_PER_STUDY = 6
ROW_COUNT = STUDY_COUNT * ROWS_PER_STUDY


def create_table(**columns):
    """Return a table with studies, labels and `columns`."""
    citations = [f"{AUTHORS[index]} et al. {2001 + index}" for index in range(STUDY_COUNT)]
    keys = {
        "Reference": np.repeat(citations, ROWS_PER_STUDY),
        "Specimen": [f"S{index}" for index in range(ROW_COUNT)],
    }
    return pd.DataFrame(keys | columns)


def draw_measurements(median, seed, sigma=0.25):
    values = median * np.random.default_rng(seed).lognormal(0, sigma, ROW_COUNT)
    return [float(f"{value:.3g}") for value in values]


def draw_settings(choices, seed):
    return np.repeat(np.random.default_rng(seed).choice(choices, STUDY_COUNT), ROWS_PER_STUDY)


def get_roles(audit):
    return {name: column.role for name, column in audit.audit.schema.columns.items()}


def list_alarms(audit):
    return audit.findings.query("severity != 'note'").message.tolist()


def save_sheets(path, **frames):
    sheets = {name: [list(frame), *frame.to_numpy().tolist()] for name, frame in frames.items()}
    return save_workbook(path, sheets)


def test_censored_result_is_the_target_and_identifiers_are_no_inputs():
    permeability = [str(value) for value in draw_measurements(1e-7, 1, sigma=3)]
    permeability[::7] = ["<1E-13"] * len(permeability[::7])
    table = create_table(**{
        "Permeability (m/s)": permeability,
        "Curing temperature (oC)": draw_settings([5, 20, 40], 2),
        "Core diameter (mm)": draw_measurements(50, 3, sigma=0.1),
        "Batch no.": draw_settings([12, 77, 305, 41], 4),
        "Archive ID": np.arange(ROW_COUNT) * 7 + 880_000,
    })  # fmt: skip
    audit = fc.audit(table)
    assert audit.audit.schema.target == "Permeability"
    assert audit.audit.schema.inputs == ("Curing temperature", "Core diameter")
    assert audit.table.Permeability.isna().sum() == len(permeability[::7])
    assert "`bounds: limit`" in audit.rules
    assert list_alarms(audit) == []


@pytest.mark.parametrize("headers", [("Fmax,+", "Fmax,-"), ("Fmax+", "Fmax-"), ("Fmax +", "Fmax -")])
def test_both_directions_keep_their_signs_and_are_results(headers):
    positive, negative = headers
    table = create_table(**{
        "t [mm]": draw_settings([120, 240, 360], 1),
        "H [mm]": draw_settings([1200, 2500], 2),
        "ucr [mm]": draw_measurements(2, 3),
        "Fcr [kN]": draw_measurements(40, 4),
        f"{positive} [kN]": draw_measurements(90, 5),
        f"{negative} [kN]": draw_measurements(85, 6),
    })  # fmt: skip
    schema = fc.audit(table).audit.schema
    assert schema.inputs == ("t", "H")
    assert schema.target in headers
    assert set(schema.results) == {"ucr", "Fcr", positive, negative}


def test_neighboring_measurements_of_the_targets_kind_are_results():
    table = create_table(**{
        "Pressure, bar": draw_settings([1, 5, 10], 1),
        "Temperature, K": draw_measurements(700, 2, sigma=0.1),
        "A(H2), %": draw_measurements(30, 3),
        "B(NH3), %": draw_measurements(20, 4),
    })  # fmt: skip
    schema = fc.audit(table).audit.schema
    assert schema.inputs == ("Pressure", "Temperature")
    assert schema.results == ("B(NH3)", "A(H2)")


@pytest.mark.parametrize("modes", [["shear", "flexure", "sliding"], [1, 2, 3]], ids=["text", "codes"])
def test_outcome_category_is_the_target_only_without_a_numeric_result(modes):
    table = create_table(**{
        "FailureMode": np.random.default_rng(0).choice(modes, ROW_COUNT),
        "h/l": draw_measurements(2, 1),
        "t (mm)": draw_settings([100, 150, 200], 2),
        "N/(A fc)": draw_measurements(0.1, 3),
    })  # fmt: skip
    schema = fc.audit(table).audit.schema
    assert schema.target == "FailureMode"
    assert list(schema.columns["FailureMode"].levels) == sorted(map(str, modes))
    roles = get_roles(fc.audit(table.assign(**{"V (kN)": draw_measurements(300, 4)})))
    assert (roles["V"], roles["FailureMode"]) == ("target", "result")


def test_class_label_in_the_last_column_is_the_target():
    table = create_table(**{
        "Magnitude": draw_settings([6.1, 6.9, 7.4], 1),
        "qc": draw_measurements(6, 2),
        "CSR": draw_measurements(0.3, 3),
        "Liquefied?": np.random.default_rng(0).choice(["yes", "no"], ROW_COUNT),
    })  # fmt: skip
    schema = fc.audit(table).audit.schema
    assert (schema.target, schema.inputs) == ("Liquefied?", ("Magnitude", "qc", "CSR"))


def test_column_of_uncertain_values_is_the_target():
    hardness = draw_measurements(450, 1)
    table = create_table(**{
        "Sintering time (min)": draw_settings([10, 30, 60], 2),
        "Grain size (um)": draw_measurements(12, 3),
        "Hardness": [f"{value} ± 12" for value in hardness],
    })  # fmt: skip
    audit = fc.audit(table)
    assert audit.audit.schema.target == "Hardness"
    assert "uncertainties: value" in audit.rules
    assert audit.table.Hardness.tolist() == hardness


def create_pullout_table(result_header, median, seed, adhesive):
    return create_table(**{
        "d (mm)": draw_settings([8, 12, 16], seed),
        "L (mm)": draw_settings([60, 80, 120], seed + 1),
        "fc (MPa)": draw_settings([28.5, 41.0, 35.2], seed + 2),
        "Adhesive type": draw_settings(adhesive, seed + 3),
        result_header: draw_measurements(median, seed + 4),
    })  # fmt: skip


@pytest.mark.parametrize(
    ("header", "factor"), [("bond strength", 1), ("τ_u (MPa)", 1), ("Peak bond stress (GPa)", 1e-3)]
)
def test_sheets_share_the_target_and_keep_their_texts(header, factor, tmp_path):
    first = create_pullout_table("Bond strength (MPa)", 12, 0, [1, 2, 3])
    second = create_pullout_table(header, 14 * factor, 10, ["epoxy", "polyurethane"])
    audit = fc.audit(save_sheets(tmp_path / "rods.xlsx", first=first, second=second))
    expected = [*first["Bond strength (MPa)"], *second[header] / factor]
    np.testing.assert_allclose(audit.table[audit.audit.schema.target], expected)
    expected_types = [*first["Adhesive type"].astype(str), *second["Adhesive type"]]
    assert audit.table["Adhesive type"].tolist() == expected_types


@pytest.mark.parametrize(
    ("header", "median"), [("Tensile strength (MPa)", 14), ("Peak load (kN)", 14), ("Bond strength", 2000)]
)
def test_different_results_are_not_joined(header, median, tmp_path):
    first = create_pullout_table("Bond strength (MPa)", 12, 0, ["epoxy"])
    second = create_pullout_table(header, median, 10, ["epoxy"])
    audit = fc.audit(save_sheets(tmp_path / "rods.xlsx", first=first, second=second))
    schema = audit.audit.schema
    assert [audit.table[name].count() for name in schema.results] == [ROW_COUNT, ROW_COUNT]


def test_text_on_one_sheet_is_kept_beside_measurements_on_another(tmp_path):
    first = create_pullout_table("F (kN)", 12, 0, ["epoxy"]).assign(Roughness=draw_measurements(1.5, 7))
    second = create_pullout_table("F (kN)", 12, 10, ["epoxy"]).assign(Roughness="smooth")
    table = fc.audit(save_sheets(tmp_path / "rods.xlsx", first=first, second=second)).table
    assert table["Roughness"].dropna().tolist() == first.Roughness.tolist()
    assert table["Roughness text"].dropna().tolist() == second.Roughness.tolist()


def test_units_of_other_fields_are_drafted():
    expected_units = {
        r"Pore size ($\mu$m)": "um",
        "Bulk density (g/cm$^3$)": "g/cm^3",
        "T (oC)": "degC",
        "粒径（nm）": "nm",  # noqa: RUF001
        "Annealing temperature, K": "K",
        "Capacity (mAh g-1)": "mAh/g",
        "k (W/mK)": "W/m/K",
        "log10_N2": None,
        "C/N": None,
        "Uptake (N2)": None,
        "ln (mm)": "mm",
        "Conductivity (S cm-1)": "S/cm",
    }
    table = create_table(**{header: draw_measurements(5, seed) for seed, header in enumerate(expected_units)})
    columns = list(fc.audit(table).audit.schema.columns.values())[2:]
    assert [column.unit for column in columns] == list(expected_units.values())


def create_design_table(**columns):
    """Return a table with three settings under headers that name nothing, followed by `columns`."""
    settings = {
        "a": draw_settings([2.5, 4.0, 7.5, 9.0], 1),
        "b": np.tile([20.0, 35.0, 50.0, 65.0, 80.0, 95.0], STUDY_COUNT),
        "c": draw_settings([0.5, 1.5, 3.5], 2),
    }
    return create_table(**settings, **columns)


def draw_responses(seed):
    """Return measurements that differ more between studies than within one."""
    study_levels = np.random.default_rng(seed).permutation(np.geomspace(10, 200, STUDY_COUNT))
    return (np.repeat(study_levels, ROWS_PER_STUDY) * draw_measurements(1, seed, sigma=0.1)).round(2)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_lookups_and_features_after_the_result_are_not_the_target(is_shuffled):
    table = create_design_table(y=draw_responses(3))
    table["Conductivity of filler"] = table["a"].map({2.5: 36.0, 4.0: 8.4, 7.5: 401.0, 9.0: 1.38})
    table["z"] = table.eval("b * c / a**0.5")
    schema = fc.audit(table.sample(frac=1, random_state=0) if is_shuffled else table).audit.schema
    assert schema.target == "y"
    assert schema.inputs == ("a", "b", "c")


def test_imputed_copy_is_neither_the_target_nor_an_input():
    table = create_design_table(y=draw_responses(3))
    table["y_filled"] = np.log10(table["y"])
    table.loc[:9, "y"] = np.nan
    schema = fc.audit(table).audit.schema
    assert (schema.target, schema.inputs) == ("y", ("a", "b", "c"))


def test_unnamed_results_beside_the_target_are_no_inputs():
    table = create_design_table(tar=draw_responses(3), oil=draw_responses(4), gas=draw_responses(5))
    schema = fc.audit(table).audit.schema
    assert schema.inputs == ("a", "b", "c")
    assert schema.results == ("gas", "tar", "oil")


def test_first_result_is_the_target_where_results_precede_the_settings():
    table = create_design_table(y=draw_responses(3), z=draw_responses(4))
    schema = fc.audit(table[["Reference", "Specimen", "y", "z", "a", "b", "c"]]).audit.schema
    assert (schema.results, schema.inputs) == (("y", "z"), ("a", "b", "c"))


@pytest.mark.parametrize("name", ["Wall friction tests", "wf database"])
def test_file_name_decides_between_results(name, tmp_path):
    header = "Wall friction" if "friction" in name else "WF"
    table = create_design_table(**{header: draw_responses(3), "Cohesion": draw_responses(4)})
    table.to_csv(tmp_path / f"{name}.csv", index=False)
    assert fc.audit(tmp_path / f"{name}.csv").audit.schema.target == header


@pytest.mark.parametrize("levels", [[0, 1], ["Yes", "No"]])
def test_last_binary_column_is_the_target_unless_one_column_alone_is_measured(levels):
    label = np.random.default_rng(0).choice(levels, ROW_COUNT)
    inputs = {name: draw_measurements(5, seed) for seed, name in enumerate(["Cu", "Ni", "Mo"])}
    schema = fc.audit(create_table(**inputs, pitted=label)).audit.schema
    assert (schema.target, schema.inputs) == ("pitted", ("Cu", "Ni", "Mo"))
    assert fc.audit(create_design_table(y=draw_responses(3), coated=label)).audit.schema.target == "y"


@pytest.mark.parametrize(("header", "template"), [("ID", "{}"), ("Link", "https://example.org/paper/{}")])
def test_identifiers_and_links_of_blocks_name_the_studies(header, template):
    studies = [template.format(101 * (index // ROWS_PER_STUDY + 1)) for index in range(ROW_COUNT)]
    table = create_design_table(y=draw_responses(3)).drop(columns="Reference")
    table.insert(0, header, studies)
    assert fc.audit(table).table.study.tolist() == studies


def test_sheet_that_only_lists_inputs_is_not_read(tmp_path):
    tests = create_design_table(**{"Load (kN)": draw_responses(3)}).drop(columns="Reference")
    mixes = pd.DataFrame({"Specimen": [f"M{index}" for index in range(8)]})
    mixes = mixes.assign(**{name: draw_measurements(3, seed)[:8] for seed, name in enumerate("abc")})
    audit = fc.audit(save_sheets(tmp_path / "book.xlsx", tests=tests, mixes=mixes))
    assert set(audit.table.sheet) == {"tests"}


def test_labels_among_integers_and_recurring_formula_errors_cause_no_errors():
    table = create_design_table(**{
        "R. M.": draw_settings([1, 2, 3], 1),
        "Panel": [f"PX{index}" if index % 4 == 0 else str(index // 3 + 100) for index in range(ROW_COUNT)],
        "Strain": ["#DIV/0!" if index % 4 == 0 else value for index, value in enumerate(draw_responses(4))],
        "Load (kN)": ["#VALUE!", *draw_responses(3)[1:]],
    })  # fmt: skip
    audit = fc.audit(table)
    assert audit.table["Panel"].tolist() == table["Panel"].tolist()
    assert audit.findings.query("severity == 'error'").value.tolist() == ["#VALUE!"]
    assert "12 cells show #DIV/0!" in audit.rules
    assert "`levels: [1, 2, 3]`" in audit.audit.schema_text
