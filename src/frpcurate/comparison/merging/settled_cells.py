"""The cells that a source's decisions correct or confirm, which a merge must keep."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.answers.cells import iterate_settled_cells
from frpcurate.curation.certification.certified import CertifiedData


def find_settled_cells(datasets: Sequence[CertifiedData]) -> dict[str, BoolArray]:
    """Return, by column, a mask of the stacked rows of `datasets` whose cell a decision has settled."""
    is_valid = np.concatenate([dataset.audit.is_valid for dataset in datasets])
    masks: dict[str, BoolArray] = defaultdict(lambda: np.zeros(len(is_valid), dtype=bool))
    row_offset = 0
    for dataset in datasets:
        for column, rows in iterate_settled_cells(dataset.audit):
            masks[column][row_offset + rows] = True
        row_offset += len(dataset.audit.table)
    return {column: mask[is_valid] for column, mask in masks.items()}
