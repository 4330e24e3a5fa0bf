"""SYNTHETIC clean tables in three fields. No laboratory measured them.

Like real compilations, they have studies that fix most values and vary one or two, round nominal sizes,
replicates, rare materials and very large specimens, so that a check can raise a false alarm on them.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

type Formula = Callable[[pd.DataFrame], pd.Series]
type Sampler = Callable[[np.random.Generator], float]

SYLLABLES = (
    *("bar", "cen", "dov", "fal", "gim", "hul", "jor", "kes"),
    *("lum", "mar", "nov", "pel", "ris", "tan", "wex"),
)
DEFAULT_ROW_COUNT = 400
# The probability that a study tests replicates, and that a specimen changes a factor of its study.
REPLICATE_PROBABILITY = 0.25
VARIATION_PROBABILITY = 0.7
# A study's size follows a geometric distribution with this parameter and this cap.
STUDY_SIZE_PARAMETER = 0.2
MAX_STUDY_SIZE = 14
# Standard deviations of logarithms: a study's bias and its specimens' scale, and the noise of one test.
STUDY_BIAS_STD = 0.12
STUDY_SCALE_STD = 0.35
TEST_NOISE_STD = 0.07


@dataclass(frozen=True)
class CleanTable:
    """A table with no errors. `frame` has the columns `Reference` and `Specimen`, and then the values."""

    frame: pd.DataFrame
    derived_headers: tuple[str, ...] = ()
    formulas: Mapping[str, Formula] = field(default_factory=dict)
    """The formulas of those derived columns that a spreadsheet would recalculate."""


def _create_lognormal_sampler(median: float, log_std: float, resolution: float) -> Sampler:
    """Return a sampler of lognormal values, rounded to a positive multiple of `resolution`."""

    def sample_value(rng: np.random.Generator) -> float:
        multiple = max(round(median * rng.lognormal(0, log_std) / resolution), 1)
        return round(multiple * resolution, 6)

    return sample_value


def _create_choice_sampler(*values: float) -> Sampler:
    return lambda rng: float(rng.choice(values))


def _generate_citations(rng: np.random.Generator) -> Iterator[str]:
    """Yield distinct citations of random surnames, without end."""
    seen = set()
    while True:
        surname = "".join(rng.choice(SYLLABLES, rng.integers(2, 5))).title()
        citation = f"{surname}{rng.choice([' et al.', ''])} {rng.integers(1975, 2025)}"
        if citation not in seen:
            seen.add(citation)
            yield citation


def _generate_specimens(
    rng: np.random.Generator, row_count: int, samplers: Mapping[str, Sampler], factor_names: list[str]
) -> pd.DataFrame:
    """Generate `row_count` specimens, in studies that each vary two of `factor_names`.

    Beside the columns of `samplers`, each row has its study's `scale` and a multiplicative `noise`.
    """
    records: list[dict] = []
    for citation in _generate_citations(rng):
        defaults = {name: sampler(rng) for name, sampler in samplers.items()}
        varied_names = rng.choice(factor_names, 2, replace=False)
        prefix = rng.choice(list("ABCEHKMPST"))
        replicate_count = rng.integers(2, 4) if rng.random() < REPLICATE_PROBABILITY else 1
        suffixes = "abc"[:replicate_count] if replicate_count > 1 else [""]
        study = {
            "Reference": citation,
            "bias": rng.lognormal(0, STUDY_BIAS_STD),
            "scale": rng.lognormal(0, STUDY_SCALE_STD),
        }
        design_count = 1 + min(rng.geometric(STUDY_SIZE_PARAMETER), MAX_STUDY_SIZE) // replicate_count
        for number in range(1, design_count + 1):
            changes = {
                name: samplers[name](rng) for name in varied_names if rng.random() < VARIATION_PROBABILITY
            }
            records += [
                study | {"Specimen": f"{prefix}{number}{suffix}"} | defaults | changes for suffix in suffixes
            ]
        if len(records) >= row_count:
            break
    frame = pd.DataFrame(records[:row_count])
    return frame.assign(noise=frame.pop("bias") * rng.lognormal(0, TEST_NOISE_STD, row_count))


def _assemble_table(
    specimens: pd.DataFrame,
    inputs: Mapping[str, pd.Series],
    formulas: Mapping[str, Formula],
    result: Mapping[str, pd.Series],
) -> CleanTable:
    """Join the names of `specimens` with the `inputs`, the columns of `formulas` and the `result`."""
    frame = specimens[["Reference", "Specimen"]].assign(**inputs, **formulas, **result)
    return CleanTable(frame, tuple(formulas), formulas)


def generate_beams(rng: np.random.Generator, row_count: int = DEFAULT_ROW_COUNT) -> CleanTable:
    """Generate shear tests of reinforced concrete beams."""
    samplers = {
        "b": _create_lognormal_sampler(180, 0.25, 10),
        "h": _create_lognormal_sampler(350, 0.2, 10),
        "cover_ratio": _create_lognormal_sampler(0.13, 0.2, 0.001),
        "span_ratio": _create_lognormal_sampler(2.8, 0.3, 0.1),
        "fc": _create_lognormal_sampler(38, 0.35, 0.1),
        "rho": _create_lognormal_sampler(0.018, 0.45, 0.0001),
        "fy": _create_lognormal_sampler(480, 0.15, 1),
        "Es": _create_choice_sampler(200, 200, 200, 205, 210, 195),
        "dg": _create_choice_sampler(10, 16, 19, 20, 20, 25),
    }
    beams = _generate_specimens(rng, row_count, samplers, ["span_ratio", "fc", "rho", "h"])
    b = (beams.b * beams.scale).round(-1)
    h = (beams.h * beams.scale).round(-1)
    d = (h * (1 - beams.cover_ratio)).round()
    strength = 0.9e-3 * b * d * (100 * beams.rho * beams.fc / beams.span_ratio) ** (1 / 3) * beams.noise
    inputs = {
        "b (mm)": b,
        "h (mm)": h,
        "d (mm)": d,
        "a (mm)": (beams.span_ratio * d).round(-1),
        "fc (MPa)": beams.fc,
        "dg (mm)": beams.dg,
        "As (mm2)": (beams.rho * b * d).round(),
        "fy (MPa)": beams.fy,
        "Es (GPa)": beams.Es,
    }
    formulas = {
        "a/d": lambda table: (table["a (mm)"] / table["d (mm)"]).round(2),
        "rho (%)": lambda table: (100 * table["As (mm2)"] / table["b (mm)"] / table["d (mm)"]).round(2),
    }
    return _assemble_table(beams, inputs, formulas, {"Vu (kN)": strength.round(1)})


def generate_mixes(rng: np.random.Generator, row_count: int = DEFAULT_ROW_COUNT) -> CleanTable:
    """Generate compression tests of concrete mixes."""
    ingredient_samplers = {
        "cement": _create_lognormal_sampler(340, 0.22, 5),
        "ash": _create_choice_sampler(0, 0, 0, 40, 60, 80, 120),
        "water": _create_lognormal_sampler(175, 0.1, 1),
        "sand": _create_lognormal_sampler(740, 0.12, 1),
        "gravel": _create_lognormal_sampler(1020, 0.1, 1),
        "admixture": _create_lognormal_sampler(3, 0.7, 0.1),
    }
    samplers = ingredient_samplers | {"age": _create_choice_sampler(7, 14, 28, 28, 28, 28, 56, 90)}
    mixes = _generate_specimens(rng, row_count, samplers, ["cement", "ash", "water", "age"])
    binder = mixes.cement + 0.5 * mixes.ash
    strength = 95 * np.exp(-1.9 * mixes.water / binder) * (mixes.age / 28) ** 0.2 * mixes.noise
    inputs = {f"{name.title()} (kg/m3)": mixes[name] for name in ingredient_samplers}
    inputs["Age (days)"] = mixes.age
    formulas = {
        "Binder (kg/m3)": lambda table: table["Cement (kg/m3)"] + table["Ash (kg/m3)"],
        "w/c": lambda table: (table["Water (kg/m3)"] / table["Cement (kg/m3)"]).round(2),
    }
    return _assemble_table(mixes, inputs, formulas, {"Measured strength (MPa)": strength.round(1)})


def generate_joints(rng: np.random.Generator, row_count: int = DEFAULT_ROW_COUNT) -> CleanTable:
    """Generate pull-out tests of glued timber joints, under headers that the glossary does not know."""
    samplers = {
        "diameter": _create_choice_sampler(8, 10, 12, 12, 16, 16, 20, 24),
        "slenderness": _create_lognormal_sampler(14, 0.45, 0.5),
        "glue_line": _create_choice_sampler(0.5, 1, 1, 2, 2, 3),
        "density": _create_lognormal_sampler(460, 0.13, 1),
        "moisture": _create_lognormal_sampler(12, 0.12, 0.1),
        "side_ratio": _create_lognormal_sampler(7, 0.25, 0.1),
        "rate": _create_choice_sampler(0.5, 1, 2, 2, 5),
    }
    joints = _generate_specimens(
        rng, row_count, samplers, ["diameter", "slenderness", "glue_line", "density"]
    )
    length = (joints.diameter * joints.slenderness).round(-1)
    load = 0.05 * joints.diameter * length**0.85 * (joints.density / 460) ** 0.6 * joints.noise
    inputs = {
        "Rod": joints.diameter,
        "Anchorage": length,
        "Glue line": joints.glue_line,
        "Side": (joints.side_ratio * joints.diameter).round(-1),
        "Timber": joints.density,
        "Moisture": joints.moisture,
        "Rate": joints.rate,
    }
    formulas = {"Slenderness": lambda table: (table["Anchorage"] / table["Rod"]).round(1)}
    return _assemble_table(joints, inputs, formulas, {"Test result": load.round(2)})


TABLE_GENERATORS = (generate_beams, generate_mixes, generate_joints)
