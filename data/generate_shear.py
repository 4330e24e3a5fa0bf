"""Write two SYNTHETIC databases of FRP shear strengthening, and the ground truth of their defects.

Usage: python data/generate_shear.py [OUTPUT_DIRECTORY]

Every name and number is generated. The sizes, and the kinds and counts of defects, follow the paper.
All functions share one random generator, so reordering any two draws changes the output.
"""

import csv
import json
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from openpyxl import Workbook


class Partition(NamedTuple):
    """The parameters of the beams that are in both databases, only in A, or only in B."""

    beam_count: int
    study_count: int
    continuous_sheet_count: int
    year_range: tuple[int, int]
    log_depth_shift: float
    fibre_probabilities: tuple[float, ...]


class TranscriptionError(NamedTuple):
    """The differences of B from A in one column: the fraction of shared beams, their size and rounding."""

    fraction: float
    log_std: float
    decimals: int


SEED = 2027
LABEL = "SYNTHETIC DATA: made up by data/generate_shear.py. These are not real tests."

# Modulus (MPa), strength (MPa) and ply thickness (mm). BFRP and PET occur only in B: a covariate shift.
FIBRE_PROPERTIES = {
    "CFRP": (235_000, 3700, 0.15),
    "GFRP": (72_000, 1700, 0.36),
    "BFRP": (89_000, 2100, 0.28),
    "PET": (11_000, 740, 1.0),
}
PARTITIONS = {
    "both": Partition(165, 28, 60, (2002, 2020), 0, (0.8, 0.2, 0, 0)),
    "a": Partition(277, 71, 104, (1992, 2020), 0, (0.8, 0.2, 0, 0)),
    "b": Partition(290, 31, 93, (2002, 2025), 0.15, (0.5, 0.2, 0.15, 0.15)),
}
MIN_BEAMS_PER_STUDY = 2
# The number of shared studies that also have beams in only one database.
PARTLY_SHARED_STUDY_COUNT = 6
MIN_WEB_WIDTH_MM = 80
STUDY_STIRRUP_PROBABILITY = 0.65
STUDY_FLANGE_PROBABILITY = 0.25
# The probability that a beam has stirrups if its study does.
BEAM_STIRRUP_PROBABILITY = 0.8
VERTICAL_STRIP_PROBABILITY = 0.75
# The probability that a beam takes its study's wrapping configuration instead of a random one.
DEFAULT_CONFIG_PROBABILITY = 0.65
# Standard deviations of log Vf, between studies and between the beams of one study.
BETWEEN_STUDY_STD = 0.42
WITHIN_STUDY_STD = 0.36

CODE_BY_CONFIG = {"U": 1, "SB": 2, "FW": 3}
# The fraction of shared beams whose configuration in B contradicts their code in A.
CONFIG_MISMATCH_FRACTIONS = {"U": 0.02, "SB": 0.11, "FW": 0.12}

A_FIRST_DATA_ROW = 4
A_MISSING_VF_COUNT = 10
A_MISSING_FYV_COUNT = 12
# An aliased study is cited under two reference numbers, each with at least MIN_BEAMS_PER_STUDY beams.
A_ALIASED_STUDY_COUNT = 9

B_FIRST_DATA_ROW = 3
B_MISSING_FYV_COUNT = 9
B_INCOMPLETE_ROW_COUNT = 44
# Rows whose rho_f implies a coverage (wf / sf) above 1, which is impossible.
B_OVERLAPPING_STRIP_COUNT = 15
# Other rows whose rho_f implies a coverage that differs from wf / sf.
B_INCONSISTENT_COVERAGE_COUNT = 30
B_TRANSCRIPTION_ERRORS = {
    "d": TranscriptionError(fraction=0.15, log_std=0.10, decimals=0),
    "a_d": TranscriptionError(fraction=0.12, log_std=0.12, decimals=2),
    "fc": TranscriptionError(fraction=0.2, log_std=0.15, decimals=1),
    "Ef": TranscriptionError(fraction=0.08, log_std=0.25, decimals=-2),
    "ffu": TranscriptionError(fraction=0.1, log_std=0.2, decimals=0),
    "Vf": TranscriptionError(fraction=0.08, log_std=0.25, decimals=1),
}


def generate_surnames(rng: np.random.Generator) -> list[str]:
    """Generate distinct fictitious surnames, in random order."""
    prefixes = ["Bral", "Cev", "Dorn", "Esk", "Fyr", "Golm", "Hux", "Jarv", "Kelm", "Lunt", "Morv"]
    prefixes += ["Nesp", "Orx", "Pelt", "Quon", "Ryst", "Sulv", "Tarq", "Ulm", "Vosk", "Wyn", "Zeph"]
    suffixes = ["adine", "ebury", "ikoff", "olino", "unsta", "ystrom"]
    return list(rng.permutation([prefix + suffix for prefix in prefixes for suffix in suffixes]))


def sample_study(rng: np.random.Generator, partition: Partition) -> dict[str, object]:
    """Sample the properties that all beams of one study in `partition` share."""
    scale = rng.lognormal(partition.log_depth_shift, 0.3)
    fibre = rng.choice(list(FIBRE_PROPERTIES), p=partition.fibre_probabilities)
    modulus, strength, ply_thickness = np.array(FIBRE_PROPERTIES[fibre]) * rng.lognormal(0, 0.12, 3)
    return {
        "year": int(rng.integers(*partition.year_range)),
        "specimen_prefix": "".join(rng.choice(list("BCFGKRST"), 2)),
        "bw": max(MIN_WEB_WIDTH_MM, 10 * round(16 * scale**0.7 * rng.lognormal(0, 0.15))),
        "d": round(275 * scale),
        "a_d": round(rng.uniform(1.6, 4), 2),
        "study_fc": rng.lognormal(3.5, 0.25),
        "study_rho_sv": round(rng.uniform(0.0007, 0.004), 5) * (rng.random() < STUDY_STIRRUP_PROBABILITY),
        "study_fyv": round(rng.uniform(250, 560)),
        "rho_l": round(rng.uniform(0.012, 0.04), 4),
        "flange_width": 50 * int(rng.integers(8, 14)) if rng.random() < STUDY_FLANGE_PROBABILITY else None,
        "fibre": str(fibre),
        "Ef": round(modulus, -2),
        "ffu": round(strength),
        "ply_thickness": round(ply_thickness, 3),
        "default_config": rng.choice(list(CODE_BY_CONFIG), p=[0.5, 0.25, 0.25]),
        "random_intercept": rng.normal(0, BETWEEN_STUDY_STD),
    }


def assign_beams_to_studies(rng: np.random.Generator) -> pd.DataFrame:
    """Return one row for each beam, with its partition, its author and its study's properties."""
    surnames = generate_surnames(rng)
    studies = {}
    rows = []
    for partition_name, partition in PARTITIONS.items():
        authors = [surnames.pop() for _ in range(partition.study_count)]
        studies |= {author: sample_study(rng, partition) for author in authors}
        candidates = list(authors)
        if partition_name != "both":
            candidates += list(studies)[:PARTLY_SHARED_STUDY_COUNT]
        beam_authors = authors * MIN_BEAMS_PER_STUDY
        weights = rng.dirichlet([3] * len(candidates))
        beam_authors.extend(rng.choice(candidates, partition.beam_count - len(beam_authors), p=weights))
        continuous_mask = rng.permutation(partition.beam_count) < partition.continuous_sheet_count
        rows += [
            {"author": author, "partition": partition_name, "is_continuous": is_continuous, **studies[author]}
            for author, is_continuous in zip(beam_authors, continuous_mask, strict=True)
        ]
    return pd.DataFrame(rows).sort_values(["year", "author"], kind="stable", ignore_index=True)


def sample_shear_contribution(rng: np.random.Generator, beams: pd.DataFrame) -> pd.Series:
    """Sample Vf, in kN, for `beams` from a power law with a random intercept for each study."""
    stress = 0.098 * beams.fc**0.4 * (beams.Ef * beams.rho_f / 10) ** 0.33 * (beams.d / 300) ** -0.25
    config_effect = beams.config.map({"SB": -0.25, "U": 0.0, "FW": 0.45})
    fixed_effects = config_effect - 70 * beams.rho_sv + 0.1 * (beams.alpha == 45)
    noise = beams.random_intercept + rng.normal(0, WITHIN_STUDY_STD, len(beams))
    return (stress * beams.bw * beams.d / 1000 * np.exp(fixed_effects + noise)).round(1)


def generate_population(rng: np.random.Generator) -> pd.DataFrame:
    """Generate the true values of every beam, before any defect is injected."""
    beams = assign_beams_to_studies(rng)
    beam_count = len(beams)
    beams["specimen"] = beams.specimen_prefix + (beams.groupby("author").cumcount() + 1).astype(str)
    beams["fc"] = (beams.study_fc * rng.lognormal(0, 0.05, beam_count)).round(1)
    beams["rho_sv"] = beams.study_rho_sv * (rng.random(beam_count) < BEAM_STIRRUP_PROBABILITY)
    beams["fyv"] = beams.study_fyv.where(beams.rho_sv > 0)
    beams["tf"] = (beams.ply_thickness * rng.choice([1, 1, 2, 3], beam_count)).round(3)
    # A continuous sheet has the placeholder 1 as its strip width and spacing.
    beams["wf"] = np.where(beams.is_continuous, 1, rng.choice([25, 40, 50, 60, 75], beam_count))
    beams["sf"] = np.where(beams.is_continuous, 1, rng.choice([100, 125, 150, 200], beam_count))
    is_vertical = beams.is_continuous | (rng.random(beam_count) < VERTICAL_STRIP_PROBABILITY)
    beams["alpha"] = np.where(is_vertical, 90, 45)
    has_default_config = rng.random(beam_count) < DEFAULT_CONFIG_PROBABILITY
    random_configs = rng.choice(list(CODE_BY_CONFIG), beam_count)
    beams["config"] = beams.default_config.where(has_default_config, random_configs)
    beams["rho_f"] = 2 * beams.tf * beams.wf / beams.sf / beams.bw
    beams["Vf"] = sample_shear_contribution(rng, beams)
    return beams


def sample_rows(rng: np.random.Generator, is_eligible: pd.Series, row_count: int) -> np.ndarray:
    """Sample `row_count` distinct index labels at which `is_eligible` is true, and sort them."""
    return np.sort(rng.choice(is_eligible.index[is_eligible], row_count, replace=False))


def inject_config_mismatches(rng: np.random.Generator, beams: pd.DataFrame) -> None:
    """Encode `config` as the column `code`, then change `config` for some shared `beams`, in place.

    A publishes `code` and B publishes `config`, so the two databases disagree on the changed beams.
    """
    beams["code"] = beams.config.map(CODE_BY_CONFIG)
    for config, fraction in CONFIG_MISMATCH_FRACTIONS.items():
        is_eligible = (beams.partition == "both") & (beams.config == config)
        rows = sample_rows(rng, is_eligible, round(fraction * is_eligible.sum()))
        other_configs = [other for other in CODE_BY_CONFIG if other != config]
        beams.loc[rows, "config"] = [rng.choice(other_configs) for _ in rows]


def assign_references(rng: np.random.Generator, a: pd.DataFrame) -> pd.DataFrame:
    """Return `a` with numbered references. The rows that cite a study by an alias are moved to the end."""
    study_sizes = a.author.value_counts().sort_index()
    eligible_authors = study_sizes.index[study_sizes >= 2 * MIN_BEAMS_PER_STUDY]
    aliased_authors = rng.choice(eligible_authors, A_ALIASED_STUDY_COUNT, replace=False)
    is_alias = a.author.isin(aliased_authors) & (a.groupby("author").cumcount() >= MIN_BEAMS_PER_STUDY)
    a = a.assign(is_alias=is_alias).sort_values("is_alias", kind="stable")
    reference_numbers = a.groupby(["is_alias", "author"], sort=False).ngroup() + 1
    a["reference"] = a.author + " et al. (" + a.year.astype(str) + ") [" + reference_numbers.astype(str) + "]"
    return a


def build_database_a(rng: np.random.Generator, beams: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, object]]:
    """Return database A, built from `beams` with missing values and aliases, and its ground truth."""
    a = beams[beams.partition != "b"].copy()
    a.loc[sample_rows(rng, a.partition == "a", A_MISSING_VF_COUNT), "Vf"] = np.nan
    a.loc[sample_rows(rng, (a.rho_sv > 0) & a.Vf.notna(), A_MISSING_FYV_COUNT), "fyv"] = np.nan
    a = assign_references(rng, a)
    a["row"] = np.arange(len(a)) + A_FIRST_DATA_ROW
    reference_by_author = a.groupby("author").reference.first()
    alias_by_author = a[a.is_alias].groupby("author").reference.first()
    ground_truth = {
        "rows": len(a),
        "usable": int(a.Vf.notna().sum()),
        "references": a.reference.nunique(),
        "studies": a.author.nunique(),
        "continuous_sheets": int(a.is_continuous.sum()),
        "fyv_without_stirrups": int((a.rho_sv == 0).sum()),
        "fyv_unknown": int(((a.rho_sv > 0) & a.fyv.isna()).sum()),
        "rows_with_stirrups": int((a.rho_sv > 0).sum()),
        "codes": {str(code): config for config, code in CODE_BY_CONFIG.items()},
        "aliases": {alias: reference_by_author[author] for author, alias in alias_by_author.items()},
        "aliased_rows": int(a.is_alias.sum()),
    }
    return a, ground_truth


def inject_transcription_errors(rng: np.random.Generator, b: pd.DataFrame) -> None:
    """Apply `B_TRANSCRIPTION_ERRORS` to the shared beams of `b`, in place."""
    is_shared = b.partition == "both"
    for column, error in B_TRANSCRIPTION_ERRORS.items():
        rows = sample_rows(rng, is_shared, round(error.fraction * is_shared.sum()))
        factors = rng.lognormal(0, error.log_std, len(rows))
        b.loc[rows, column] = (b.loc[rows, column] * factors).round(error.decimals)


def build_database_b(rng: np.random.Generator, beams: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, object]]:
    """Return database B, built from `beams` with incorrect and missing values, and its ground truth."""
    b = beams[beams.partition != "a"].astype(dict.fromkeys(B_TRANSCRIPTION_ERRORS, float))
    b = b.sort_values("author", kind="stable")
    inject_transcription_errors(rng, b)

    is_only_in_b = b.partition == "b"
    coverage = b.wf / b.sf
    overlapping_rows = sample_rows(rng, is_only_in_b & ~b.is_continuous, B_OVERLAPPING_STRIP_COUNT)
    coverage[overlapping_rows] = rng.uniform(1.05, 1.9, B_OVERLAPPING_STRIP_COUNT)
    is_overlapping = b.index.isin(overlapping_rows)
    inconsistent_rows = sample_rows(rng, ~b.is_continuous & ~is_overlapping, B_INCONSISTENT_COVERAGE_COUNT)
    coverage[inconsistent_rows] += rng.permutation(np.linspace(0.02, 0.17, B_INCONSISTENT_COVERAGE_COUNT))
    b["rho_f"] = [float(f"{ratio:.4g}") for ratio in 2 * b.tf * coverage / b.bw]

    incomplete_rows = sample_rows(rng, is_only_in_b & ~is_overlapping, B_INCOMPLETE_ROW_COUNT)
    for row in incomplete_rows:
        b.loc[row, rng.choice(["Vf", "Vf", "ffu", "a_d"])] = np.nan
    b.loc[sample_rows(rng, b.rho_sv > 0, B_MISSING_FYV_COUNT), "fyv"] = np.nan
    b["row"] = np.arange(len(b)) + B_FIRST_DATA_ROW
    ground_truth = {
        "rows": len(b),
        "usable": len(b) - len(overlapping_rows) - len(incomplete_rows),
        "studies": b.author.nunique(),
        "continuous_sheets": int(b.is_continuous.sum()),
        "solidus_cells": int(b[["Vf", "ffu", "a_d", "fyv"]].isna().sum().sum()),
        "fyv_without_stirrups": int((b.rho_sv == 0).sum()),
        "coverage_departs": len(inconsistent_rows) + len(overlapping_rows),
        "overlapping_strip_rows": sorted(b.row[overlapping_rows].tolist()),
        "incomplete_rows": sorted(b.row[incomplete_rows].tolist()),
    }
    return b, ground_truth


def write_database_a(a: pd.DataFrame, path: Path) -> None:
    """Write `a` to `path` as a workbook in GPa and percent, with two header rows and merged citations."""
    column_groups = {
        "Source": {"Reference": a.reference.mask(a.reference.duplicated()), "Specimen": a.specimen},
        "Beam": {"bw (mm)": a.bw, "d (mm)": a.d, "bf (mm)": a.flange_width, "a/d": a.a_d, "f'c (MPa)": a.fc},
        "Stirrups": {"rho_sv (%)": (100 * a.rho_sv).round(3), "fyv (MPa)": a.fyv},
        "FRP": {
            "E_f (GPa)": a.Ef / 1000,
            "ffu (MPa)": a.ffu,
            "tf (mm)": a.tf,
            "wf (mm)": a.wf,
            "sf (mm)": a.sf,
            "rho_f (%)": 100 * a.rho_f,
            "angle (deg)": a.alpha,
            "R. M.": a.code,
        },
        "Test": {
            "Vf (kN)": a.Vf,
            "Failure": np.where(a.code == CODE_BY_CONFIG["FW"], "rupture", "debonding"),
        },
    }
    columns = {}
    group_headers = []
    for group_name, group in column_groups.items():
        columns |= group
        group_headers += [group_name] + [None] * (len(group) - 1)
    table = pd.DataFrame(columns)

    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Data"
    sheet.append([LABEL])
    sheet.append(group_headers)
    sheet.append(list(table))
    for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
        sheet.append(row)
    start_column = 1
    for group in column_groups.values():
        end_column = start_column + len(group) - 1
        sheet.merge_cells(start_row=2, end_row=2, start_column=start_column, end_column=end_column)
        start_column = end_column + 1
    for _, row_numbers in a.groupby("reference").row:
        sheet.merge_cells(f"A{row_numbers.min()}:A{row_numbers.max()}")
    sheet.column_dimensions["A"].width = 32
    workbook.save(path)


def write_database_b(b: pd.DataFrame, path: Path) -> None:
    """Write `b` to `path` as CSV in MPa and fractions, with one citation per study and `/` for missing."""
    citations = b.author + " et al., " + b.year.astype(str)
    table = pd.DataFrame(
        {
            "Authors": citations.mask(citations.duplicated(), ""),
            "Beam ID": b.specimen.str.replace(r"(\d+)", r"-\1", regex=True),
            "FRP type": b.fibre,
            "Scheme": b.config,
            "b_w (mm)": b.bw,
            "d (mm)": b.d,
            "a/d": b.a_d,
            "fc (MPa)": b.fc,
            "rho_l": b.rho_l,
            "rho_v": b.rho_sv,
            "f_yv (MPa)": b.fyv,
            "t_f (mm)": b.tf,
            "w_f (mm)": b.wf,
            "s_f (mm)": b.sf,
            "rho_f": b.rho_f,
            "E_f (MPa)": b.Ef,
            "f_fu (MPa)": b.ffu,
            "beta (deg)": b.alpha,
            "V_f (kN)": b.Vf,
        }
    )
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow([LABEL])
        table.to_csv(file, index=False, na_rep="/", float_format="%.10g", lineterminator="\n")


def summarize_shared_beams(a: pd.DataFrame, b: pd.DataFrame) -> dict[str, object]:
    """Return the ground truth of the beams in both `a` and `b`: their row numbers and their differences."""
    shared_index = a.index[a.partition == "both"]
    a = a.loc[shared_index]
    b = b.loc[shared_index]
    code_purity = {}
    for config, code in CODE_BY_CONFIG.items():
        config_counts = Counter(b.config[a.code == code])
        code_purity[config] = round(config_counts[config] / config_counts.total(), 3)
    return {
        "beams": len(shared_index),
        "code_purity": code_purity,
        "cells_that_differ": {
            column: int((a[column] != b[column]).sum()) for column in B_TRANSCRIPTION_ERRORS
        },
        "log_sd": {
            column: round(float(np.log(a[column] / b[column]).std()), 5)
            for column in [*B_TRANSCRIPTION_ERRORS, "rho_f"]
        },
        "b_row_of_a_row": dict(zip(a.row.tolist(), b.row.tolist(), strict=True)),
    }


def generate_databases(output_directory: Path) -> None:
    """Write shear-a.xlsx, shear-b.csv and shear-truth.json to `output_directory`."""
    rng = np.random.default_rng(SEED)
    beams = generate_population(rng)
    inject_config_mismatches(rng, beams)
    a, ground_truth_a = build_database_a(rng, beams)
    b, ground_truth_b = build_database_b(rng, beams)
    write_database_a(a, output_directory / "shear-a.xlsx")
    write_database_b(b, output_directory / "shear-b.csv")
    ground_truth = {
        "note": LABEL,
        "seed": SEED,
        "model": {"study_sd": BETWEEN_STUDY_STD, "beam_sd": WITHIN_STUDY_STD},
        "a": ground_truth_a,
        "b": ground_truth_b,
        "shared": summarize_shared_beams(a, b),
    }
    ground_truth_json = json.dumps(ground_truth, indent=1) + "\n"
    (output_directory / "shear-truth.json").write_text(ground_truth_json, encoding="utf-8")


if __name__ == "__main__":
    generate_databases(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
