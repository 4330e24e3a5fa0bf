"""A generated database of anchor rods, small enough to evaluate many times."""

import numpy as np
import pandas as pd

import frpcurate as fc

SCHEMA = """
name: rods
columns:
  diameter: {unit: mm, monotone: increasing}
  depth: {unit: mm}
  strength: {unit: MPa, required: false}
  glue: {levels: [epoxy, grout, resin]}
  load: {unit: kN, role: target, required: false}
model: {ratio_screen: 20, tolerance: 10}
"""
WITHIN_STUDY_STD = 0.1


def create_rods(study_count=12, rows_per_study=5, seed=0, between_study_std=0.3):
    """Return generated tests. `depth` is unique to each row, so it identifies the rows that a learner saw."""
    rng = np.random.default_rng(seed)
    study_indices = np.repeat(np.arange(study_count), rows_per_study)
    row_count = len(study_indices)
    diameter = rng.choice([10.0, 12, 16, 20, 24], row_count)
    depth_rank = rng.permutation(row_count) + rng.random(row_count) / 2
    depth = (80 + 220 * depth_rank / row_count).round(2)
    study_effect = rng.normal(0, between_study_std, study_count)[study_indices]
    log_error = study_effect + rng.normal(0, WITHIN_STUDY_STD, row_count)
    return pd.DataFrame(
        {
            "study": [format_citation(index) for index in study_indices],
            "specimen": [f"R{index}" for index in range(row_count)],
            "diameter": diameter,
            "depth": depth,
            "strength": rng.uniform(20, 60, study_count).round(1)[study_indices],
            "glue": rng.choice(["epoxy", "grout"], row_count),
            "load": (diameter * depth / 60 * np.exp(log_error)).round(2),
        }
    )


def format_citation(study_index):
    """Return a generated author and year that differ clearly from those of the other studies."""
    initial = chr(ord("A") + study_index % 26)
    vowel = "aeiou"[study_index % 5]
    consonant = "rstlk"[study_index // 5 % 5]
    return f"{initial}{vowel}{consonant}{consonant}ner {1960 + study_index}"


def certify_rods(frame, directory, schema=SCHEMA):
    """Certify `frame` against `schema`, which is written into `directory`."""
    schema_path = directory / "rods.yaml"
    schema_path.write_text(schema, encoding="utf-8")
    return fc.audit(frame, schema=schema_path).certify()
