"""Generate any number of SYNTHETIC beams with the columns of the schema `frp-shear`."""

import numpy as np
import pandas as pd

BEAMS_PER_STUDY = 8
FIRST_YEAR = 1990
YEAR_COUNT = 35
STIRRUP_PROBABILITY = 0.6
# A uniform distribution with this half-width has a standard deviation of about 1.
UNIFORM_HALF_WIDTH = 1.7


def _generate_surname(rng: np.random.Generator) -> str:
    """Generate a fictitious surname of four consonant-vowel syllables."""
    consonants = rng.choice(list("bcdfghklmnprstvz"), 4)
    vowels = rng.choice(list("aeiou"), 4)
    return "".join(consonants + vowels).title()


def generate_synthetic_beams(row_count: int, seed: int = 0) -> pd.DataFrame:
    """Generate `row_count` valid beams from `seed`, in studies of `BEAMS_PER_STUDY` consecutive rows."""
    rng = np.random.default_rng(seed)
    study_indices = np.arange(row_count) // BEAMS_PER_STUDY
    study_count = study_indices[-1] + 1

    def sample_per_study(median: float, log_std: float, decimals: int) -> np.ndarray:
        """Sample one log-uniform value for each study, and broadcast it to the study's rows."""
        deviates = rng.uniform(-UNIFORM_HALF_WIDTH, UNIFORM_HALF_WIDTH, study_count)
        return (median * np.exp(log_std * deviates)).round(decimals)[study_indices]

    surnames = [_generate_surname(rng) for _ in range(study_count)]
    table = pd.DataFrame(
        {
            "study": [
                f"{surnames[index]} et al. {FIRST_YEAR + index % YEAR_COUNT}" for index in study_indices
            ],
            "specimen": [f"B{index % BEAMS_PER_STUDY + 1}" for index in range(row_count)],
            "bw": sample_per_study(170, 0.3, 0),
            "d": sample_per_study(290, 0.35, 0),
            "a_d": sample_per_study(2.7, 0.2, 2),
            "fc": (sample_per_study(34, 0.25, 1) * rng.lognormal(0, 0.05, row_count)).round(1),
            "rho_sv": sample_per_study(0.0018, 0.4, 5) * (rng.random(row_count) < STIRRUP_PROBABILITY),
            "fyv": sample_per_study(400, 0.2, 0),
            "Ef": sample_per_study(200_000, 0.25, -2),
            "ffu": sample_per_study(3200, 0.2, 0),
            "tf": (sample_per_study(0.16, 0.3, 3) * rng.integers(1, 4, row_count)).round(3),
            "wf_sf": rng.choice([0.25, 0.4, 0.5, 0.75, 1], row_count),
            "alpha": rng.choice([90, 90, 90, 45], row_count),
            "config": rng.choice(["SB", "U", "FW"], row_count),
        }
    )
    table["fyv"] = table.fyv.where(table.rho_sv > 0, 0)
    rho_f = (2 * table.tf * table.wf_sf / table.bw).round(6)
    table.insert(table.columns.get_loc("alpha"), "rho_f", rho_f)
    config_factor = np.where(table.config == "FW", 1.5, 1)
    stress = 0.04 * table.fc**0.4 * (table.Ef * table.rho_f) ** 0.33 * config_factor
    noise_factor = sample_per_study(1, 0.35, 6) * rng.lognormal(0, 0.25, row_count)
    return table.assign(Vf=(stress * table.bw * table.d / 1000 * noise_factor).round(1))
