"""List the cells in which merged sources conflict, and estimate each column's transcription error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.comparison.merging.links import SourceLink
from frpcurate.config.schema import Schema

# The fewest matched values from which a standard deviation is estimated.
MIN_DIFFERENCE_COUNT = 5


def list_conflicts(link: SourceLink) -> pd.DataFrame:
    """List the matched cells of `link` whose values differ by more than rounding, as in conflicts.csv."""
    cells = link.cells
    is_match = link.linkage.pairs.status.to_numpy()[cells.pair_index] == "match"
    cells = cells[is_match & ~cells.kind.isin(["rounding", "missing"])].reset_index(drop=True)
    pairs = link.linkage.pairs.iloc[cells.pair_index]
    a_rows = link.a.get_identities(pairs.a)
    b_rows = link.b.get_identities(pairs.b)
    names = a_rows[["study", "specimen"]].assign(column=cells.column, kind=cells.kind)
    a_cells = a_rows[["sheet", "row"]].assign(source=link.a.name, value=cells.a_value)
    b_cells = b_rows[["sheet", "row"]].assign(source=link.b.name, value=cells.b_value)
    return pd.concat([names, a_cells.add_prefix("a_"), b_cells.add_prefix("b_")], axis=1)


def estimate_transcription_errors(schema: Schema, links: Sequence[SourceLink]) -> dict[str, dict[str, float]]:
    """Return the standard deviation of the `log` and `linear` differences of each column over `links`.

    As in reference 1 of docs/references.md, it is not divided by the square root of 2.
    """
    errors = {}
    for name, column in schema.columns.items():
        if not column.is_number:
            continue
        a_values = np.concatenate([link.a.get_numbers(name)[link.linkage.matches.a] for link in links])
        b_values = np.concatenate([link.b.get_numbers(name)[link.linkage.matches.b] for link in links])
        is_positive = (a_values > 0) & (b_values > 0)
        ratios = a_values[is_positive] / b_values[is_positive]
        differences_by_scale = {
            "log": np.log(ratios),
            "linear": a_values - b_values,
        }
        stds = {}
        for scale, differences in differences_by_scale.items():
            finite_differences = differences[np.isfinite(differences)]
            if len(finite_differences) >= MIN_DIFFERENCE_COUNT:
                stds[scale] = float(np.std(finite_differences, ddof=1))
        if stds:
            errors[name] = stds
    return errors
