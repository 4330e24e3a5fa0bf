"""Describe the evidence for each linked pair of rows, for the `evidence` column of matches.csv."""

from collections import Counter

import numpy as np
import pandas as pd

from frpcurate.comparison.classification import format_cell_value
from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.linkage.citations import MIN_SAME_STUDY_SIMILARITY
from frpcurate.linkage.labels import SAME_LABEL_SIMILARITY

# The largest relative difference that the description counts as agreement.
AGREEMENT_TOLERANCE = 0.01
MAX_LISTED_DIFFERENCES = 3


def _describe_names(a: ComparisonSource, b: ComparisonSource, pairs: pd.DataFrame) -> list[list[str]]:
    """Return, for each of `pairs`, the phrases about its citations and labels."""
    has_citations = a.has_citations and b.has_citations
    study_pairs = list(zip(a.get_values("study", pairs.a), b.get_values("study", pairs.b), strict=True))
    label_pairs = zip(a.get_values("specimen", pairs.a), b.get_values("specimen", pairs.b), strict=True)
    similarities = pairs[["study_similarity", "label_similarity"]].to_numpy().tolist()
    match_flags = (pairs.status == "match").tolist()
    match_counts = Counter(
        studies for studies, is_match in zip(study_pairs, match_flags, strict=True) if is_match
    )
    descriptions = []
    for studies, (a_label, b_label), (study_similarity, label_similarity), is_match in zip(
        study_pairs, label_pairs, similarities, match_flags, strict=True
    ):
        phrases = []
        # A similarity is NaN, and fails both tests, if a name is blank.
        is_same_study = study_similarity >= MIN_SAME_STUDY_SIMILARITY
        if is_same_study:
            phrases.append("same study")
        elif study_similarity >= 0:
            phrases.append("cited differently")
        if label_similarity == SAME_LABEL_SIMILARITY:
            phrases.append("same label")
        elif label_similarity >= 0:
            phrases.append(f"labels {a_label} and {b_label}")
        other_match_count = match_counts[studies] - int(is_match)
        if other_match_count and has_citations and not is_same_study:
            phrases.append(f"the two studies share {other_match_count} more")
        descriptions.append(phrases)
    return descriptions


def _describe_values(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, paired_cells: pd.DataFrame
) -> list[list[str]]:
    """Return, for each pair of `linkage`, the phrases about its agreeing and its differing values."""
    pairs = linkage.pairs
    compared_counts = np.zeros(len(pairs), dtype=int)
    differences: list[list[str]] = [[] for _ in range(len(pairs))]
    for column_index, alignment in enumerate(linkage.columns):
        cells = paired_cells[paired_cells.column_index == column_index]
        compared_counts += cells.relative_difference.notna().to_numpy()
        a_values = a.get_values(alignment.a, pairs.a)
        if alignment.is_number:
            b_values = cells.b_value.to_numpy()
            is_different = cells.relative_difference > AGREEMENT_TOLERANCE
        else:
            b_values = b.get_values(alignment.b, pairs.b)
            is_different = cells.kind == "unexplained"
        header = a.headers[alignment.a]
        for index in np.flatnonzero(is_different):
            differences[index].append(
                f"{header} {format_cell_value(a_values[index])} against {format_cell_value(b_values[index])}"
            )
    descriptions = []
    for compared_count, pair_differences in zip(compared_counts, differences, strict=True):
        agreeing_count = compared_count - len(pair_differences)
        phrases = [f"{agreeing_count} of {compared_count} values within {AGREEMENT_TOLERANCE:.0%}"]
        phrases += pair_differences[:MAX_LISTED_DIFFERENCES]
        if len(pair_differences) > MAX_LISTED_DIFFERENCES:
            phrases.append(f"{len(pair_differences) - MAX_LISTED_DIFFERENCES} more differ")
        descriptions.append(phrases)
    return descriptions


def describe_pairs(
    a: ComparisonSource,
    b: ComparisonSource,
    linkage: Linkage,
    paired_cells: pd.DataFrame,
    decisions: ResolvedDecisions,
) -> list[str]:
    """Describe each pair of `linkage`. `paired_cells` is the result of `join_cells`."""
    name_phrases = _describe_names(a, b, linkage.pairs)
    value_phrases = _describe_values(a, b, linkage, paired_cells)
    descriptions = []
    for pair, names, values in zip(linkage.pairs.itertuples(), name_phrases, value_phrases, strict=True):
        phrases = []
        if (pair.a, pair.b) in decisions.manual_labels:
            phrases.append("your decision")
        if pair.is_ambiguous:
            phrases.append("ambiguous: another specimen of the study matches equally well")
        if pair.is_duplicate:
            phrases.append("duplicate entry")
        descriptions.append("; ".join([*phrases, *names, *values]))
    return descriptions
