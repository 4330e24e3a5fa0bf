"""The columns that a drafted schema must keep out of the inputs, because they leak the target."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.inference.layout.keywords import APPLIED
from frpcurate.curation.inference.layout.target import is_prediction_header
from frpcurate.curation.leakage.classes import find_binned_classes
from frpcurate.curation.leakage.detection import NON_INPUT_PRIOR, find_leaks
from frpcurate.curation.leakage.predictions import find_prediction_evidence
from frpcurate.curation.leakage.variables import Variable


def find_leaked_inputs(
    tables: Sequence[SheetTable],
    names: Mapping[SourceColumn, str],
    target: SourceColumn,
    inputs: Collection[SourceColumn],
) -> dict[str, str]:
    """Return the evidence, by column name, against each of `inputs` that leaks or predicts `target`."""
    variables = {
        name: Variable(
            name, _align_values(column, tables), column.unit, 0 if column in inputs else NON_INPUT_PRIOR
        )
        for column, name in names.items()
        if (column.is_measurement and column.is_quantity) or column is target
    }
    measured = variables.pop(names[target])
    input_names = [names[column] for column in inputs if names[column] in variables]
    evidence = {}
    for leak in find_leaks(measured, list(variables.values()), input_names):
        evidence[leak.column] = f"target leakage: {leak.evidence}"
        if leak.prediction:
            evidence[leak.prediction] = (
                f"it is a prediction of the target, and {leak.column} is the test-to-predicted ratio"
            )
    for column in inputs:
        name = names[column]
        if name not in variables or name in evidence:
            continue
        if is_prediction_header(column.header):
            evidence[name] = "its header names a design code or a calculation"
            continue
        # An axial load follows from its ratio and the section, and is an input all the same.
        if not measured.unit or APPLIED.search(column.header.text):
            continue
        others = [variables[other] for other in input_names if other != name and other not in evidence]
        if formula := find_prediction_evidence(variables[name], measured, others):
            evidence[name] = f"it is a computed prediction of the target: {formula}"
    labels = {
        names[column]: pd.Series(column.numbers) if column.is_number else column.cells
        for column in inputs
        if not column.unit and column.indices.keys() == target.indices.keys()
    }
    citations = [
        table.studies.citations if table.studies else np.full(len(table.layout.rows), "")
        for table in target.indices
    ]
    studies = pd.factorize(np.concatenate(citations))[0]
    binned = {
        leak.column: f"target leakage: {leak.evidence}"
        for leak in find_binned_classes(Variable(names[target], target.numbers), labels, studies)
    }
    return binned | {name: evidence[name] for name in input_names if name in evidence}


def _align_values(column: SourceColumn, tables: Sequence[SheetTable]) -> FloatArray:
    """Return the numbers of `column` for the rows of all `tables`, with NaN where a table lacks it."""
    row_counts = [len(table.layout.rows) for table in tables]
    values = np.full(sum(row_counts), np.nan)
    values[np.repeat([table in column.indices for table in tables], row_counts)] = column.numbers
    return values
