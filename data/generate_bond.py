"""Write bond.csv: SYNTHETIC pull-off tests of FRP on grooved concrete. No laboratory measured them.

The 94 tests are 60 distinct joints and 34 replicates. The joints follow the ranges, means and standard
deviations of Table 1 of reference 2 of docs/references.md, and the loads are its Equation 1
with lognormal noise.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.equations import EQUATIONS


class EnergyDistribution(NamedTuple):
    """The summary statistics of a fracture energy, in N/mm."""

    minimum: float
    maximum: float
    mean: float
    std: float


SEED = 6
REPLICATE_COUNT = 34
NEWTONS_PER_KILONEWTON = 1000
JOINT_COUNT_BY_FRP_WIDTH = {30: 16, 40: 13, 50: 13, 60: 18}
JOINT_COUNT_BY_GROOVE_WIDTH = {5: 25, 10: 35}
JOINT_COUNT_BY_STIFFNESS = {12.9: 12, 19.1: 9, 25.8: 7, 39.1: 15, 78.2: 17}
ON_GROOVE_ENERGY = EnergyDistribution(minimum=1.02, maximum=1.51, mean=1.24, std=0.100)
OUT_OF_GROOVE_ENERGY = EnergyDistribution(minimum=0.79, maximum=1.31, mean=1.02, std=0.126)
# This noise gives the paper's correlation between fracture energy and load, about -0.8.
ENERGY_NOISE_STD = 0.6
MIN_LOAD_KN = 4.81
MAX_LOAD_KN = 24.5
# Standard deviations of the log load.
BETWEEN_JOINT_STD = 0.07
BETWEEN_REPLICATE_STD = 0.04


def shuffle_levels(rng: np.random.Generator, count_by_level: dict[float, int]) -> np.ndarray:
    """Return each key of `count_by_level`, repeated by its count, in random order."""
    return rng.permutation(np.repeat(list(count_by_level), list(count_by_level.values())))


def sample_fracture_energy(
    rng: np.random.Generator, log_capacity: np.ndarray, distribution: EnergyDistribution
) -> np.ndarray:
    """Sample energies that follow `distribution` and correlate negatively with `log_capacity`."""
    latent = -log_capacity / log_capacity.std() + rng.normal(0, ENERGY_NOISE_STD, len(log_capacity))
    energies = distribution.mean + distribution.std * (latent - latent.mean()) / latent.std()
    energies = np.clip(energies, distribution.minimum, distribution.maximum)
    energies[energies.argmin()] = distribution.minimum
    energies[energies.argmax()] = distribution.maximum
    return energies.round(2)


def generate_bond_tests() -> pd.DataFrame:
    """Generate the table of bond.csv, with one row for each test."""
    rng = np.random.default_rng(SEED)
    bf = shuffle_levels(rng, JOINT_COUNT_BY_FRP_WIDTH)
    bg = shuffle_levels(rng, JOINT_COUNT_BY_GROOVE_WIDTH)
    stiffness = shuffle_levels(rng, JOINT_COUNT_BY_STIFFNESS)
    joint_count = len(bf)

    # Bond capacity is proportional to the FRP width and to the square root of its stiffness.
    log_capacity = np.log(bf * np.sqrt(stiffness))
    energy_on = sample_fracture_energy(rng, log_capacity, ON_GROOVE_ENERGY)
    energy_out = sample_fracture_energy(rng, log_capacity, OUT_OF_GROOVE_ENERGY)
    capacity = EQUATIONS["moghaddas"].function(
        bf=bf, bg=bg, Eftf=NEWTONS_PER_KILONEWTON * stiffness, Gf_on=energy_on, Gf_out=energy_out
    )
    joint_loads = capacity.newtons / NEWTONS_PER_KILONEWTON * rng.lognormal(0, BETWEEN_JOINT_STD, joint_count)

    replicated_joints = rng.choice(joint_count, REPLICATE_COUNT, replace=False)
    joint_indices = np.sort(np.append(np.arange(joint_count), replicated_joints))
    replicate_indices = pd.Series(joint_indices).groupby(joint_indices).cumcount()
    test_loads = joint_loads[joint_indices] * rng.lognormal(0, BETWEEN_REPLICATE_STD, len(joint_indices))
    specimen_names = [
        f"J{joint_index + 1}-{replicate_index + 1}"
        for joint_index, replicate_index in zip(joint_indices, replicate_indices, strict=True)
    ]
    return pd.DataFrame(
        {
            "Source": "Synthetic 2020",
            "Specimen": specimen_names,
            "bf (mm)": bf[joint_indices],
            "bg (mm)": bg[joint_indices],
            "Eftf (kN/mm)": stiffness[joint_indices],
            "Gf,on (N/mm)": energy_on[joint_indices],
            "Gf,out (N/mm)": energy_out[joint_indices],
            "P (kN)": np.clip(test_loads, MIN_LOAD_KN, MAX_LOAD_KN).round(2),
        }
    )


if __name__ == "__main__":
    generate_bond_tests().to_csv(Path(__file__).with_name("bond.csv"), index=False, lineterminator="\n")
