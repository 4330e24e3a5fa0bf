"""Measure the errors and the calibration of record linkage: python -m benchmarks.linkage

The last table refits the model's constants without one pair of databases, and scores that pair.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.linkage_cases import KeyedCase, build_degraded_case, iterate_keyed_cases
from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.linking import Linkage, LinkageSearch
from frpcurate.comparison.pair import compare_sources
from frpcurate.linkage.labels import normalize_label
from frpcurate.linkage.name_similarity import get_first_author
from frpcurate.linkage.weights import LINKAGE_WEIGHTS

# No constant was chosen on these files.
DEGRADED_FILES = (
    "layouts/deep-beams.xlsx",
    "layouts/frp-bar-beams.xls",
    "frp-shear/yang.xlsx",
    "mixed/stone-masonry.xls",
)
PROBABILITY_BIN_EDGES = (0.1, 0.3, 0.6, 0.9, 0.99, 1.0)
# The ranges from which settings are drawn, for fields of `LinkageWeights` and for module constants.
WEIGHT_RANGES = frozendict(
    prior_vs_neighbor=(-4.5, -2.0),
    support_vs_neighbor=(1.0, 4.0),
    support_vs_random_pair=(1.5, 4.5),
    duplicate=(-4.0, -1.0),
    duplicate_in_other_study=(0.0, 3.0),
    duplicate_relabeled_in_study=(-5.0, -1.0),
)
CONSTANT_RANGES = frozendict(
    {
        "match_model.PRIOR_PSEUDO_COUNT": (10.0, 100.0),
        "match_model.GLOBAL_PSEUDO_COUNT": (1.0, 6.0),
        "match_model.LOCAL_NAME_WEIGHT": (0.2, 0.9),
        "match_model.LOCAL_RATIO_WEIGHT": (0.1, 1.0),
        "pair_scoring.DUPLICATE_RESULT_TOLERANCE": (0.001, 0.02),
        "links.MIN_DUPLICATE_MATCH_PROBABILITY": (0.6, 0.95),
    }
)
SETTING_COUNT = 30


def join_on_names(case: KeyedCase) -> pd.DataFrame:
    """Return the row indices `a` and `b` of a plain join of `case` on first author and label."""
    keys = []
    for side, source in (("a", case.a), ("b", case.b)):
        authors = source.frame.study.map(get_first_author)
        names = pd.DataFrame({"author": authors, "label": source.frame.specimen.map(normalize_label)})
        keys.append(names[names.label != ""].reset_index(names=side))
    return keys[0].merge(keys[1])


def tabulate_errors(cases: Sequence[KeyedCase], linkages: Sequence[Linkage]) -> pd.DataFrame:
    """Count the errors of each of `linkages`, and of a plain join, on its element of `cases`."""
    records = [
        {
            "pair": case.name,
            "condition": case.condition,
            "shared": case.shared_count,
            "errors": case.count_errors(linkage.matches),
            "review": len(linkage.pairs) - len(linkage.matches),
            "plain join": case.count_errors(join_on_names(case)),
        }
        for case, linkage in zip(cases, linkages, strict=True)
    ]
    return pd.DataFrame(records)


def tabulate_calibration(cases: Sequence[KeyedCase], linkages: Sequence[Linkage]) -> pd.DataFrame:
    """Count the true pairs, and the expected ones, in each bin of probability for each of `cases`."""
    tables = [
        case.grade_pairs(linkage.pairs).assign(pair=case.name)
        for case, linkage in zip(cases, linkages, strict=True)
    ]
    pairs = pd.concat(tables, ignore_index=True)
    pairs["pair"] += np.where(pairs.is_duplicate, " (duplicates)", "")
    bins = pd.cut(pairs.probability, PROBABILITY_BIN_EDGES)
    counts = pairs.groupby(["pair", bins], observed=True).agg(
        true=("is_true", "sum"), expected=("probability", "sum"), total=("is_true", "size")
    )
    cells = [f"{true}/{total} ({expected:.0f})" for true, expected, total in counts.itertuples(index=False)]
    return pd.Series(cells, counts.index).unstack(fill_value="").reset_index()


def draw_setting(rng: np.random.Generator) -> dict[str, object]:
    """Draw a value for each constant, by its path in the package `frpcurate.linkage`."""
    weights = {name: rng.uniform(*bounds) for name, bounds in WEIGHT_RANGES.items()}
    constants = {path: rng.uniform(*bounds) for path, bounds in CONSTANT_RANGES.items()}
    return {"pair_scoring.LINKAGE_WEIGHTS": replace(LINKAGE_WEIGHTS, **weights), **constants}


def count_errors_under(
    setting: Mapping[str, object], cases: Sequence[KeyedCase], linkages: Sequence[Linkage]
) -> pd.Series:
    """Link the rows of `cases` again on the columns of `linkages`, and count each pair's errors."""
    with ExitStack() as stack:
        for path, value in setting.items():
            stack.enter_context(patch(f"frpcurate.linkage.{path}", value))
        counts = [
            case.count_errors(LinkageSearch(case.a, case.b, ResolvedDecisions()).link_rows(linkage).matches)
            for case, linkage in zip(cases, linkages, strict=True)
        ]
    return pd.Series(counts).groupby([case.name for case in cases]).sum()


def cross_validate(cases: Sequence[KeyedCase], linkages: Sequence[Linkage]) -> pd.DataFrame:
    """Score each pair under the random setting that is best on the others, and under the shipped one.

    The counts are summed over a pair's conditions, and precede the review of separate series.
    """
    rng = np.random.default_rng(0)
    errors = pd.DataFrame(
        [count_errors_under(draw_setting(rng), cases, linkages) for _ in range(SETTING_COUNT)]
    )
    held_out = {pair: errors[pair][errors.drop(columns=pair).sum(axis=1).idxmin()] for pair in errors}
    table = pd.DataFrame(
        {
            "shipped": count_errors_under({}, cases, linkages),
            "leave one pair out": held_out,
            "median setting": errors.median(),
        }
    )
    return table.reset_index(names="pair")


def print_table(title: str, table: pd.DataFrame) -> None:
    """Print `table` as Markdown, under `title`."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n", flush=True)


def main() -> None:
    """Print the tables for the degraded files and for the keyed pairs."""
    for cases in ([build_degraded_case(name) for name in DEGRADED_FILES], list(iterate_keyed_cases())):
        linkages = [compare_sources(case.a, case.b, ResolvedDecisions()).linkage for case in cases]
        print_table("False and missed pairs", tabulate_errors(cases, linkages))
        print_table(
            "True pairs / all pairs (expected), by probability", tabulate_calibration(cases, linkages)
        )
    print_table("Errors with other constants", cross_validate(cases, linkages))


if __name__ == "__main__":
    main()
