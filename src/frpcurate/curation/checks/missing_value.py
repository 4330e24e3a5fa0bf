"""An empty cell in a column that is otherwise complete."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.table_profile import TableProfile

# A column with more than this fraction of missing values is optional.
MAX_MISSING_FRACTION = 0.01
# The fewest equal values that show a column to be constant in a study.
MIN_CONSTANT_COUNT = 2
CONFIDENCE = 0.6
NOTE_CONFIDENCE = 0.3


class MissingValueCheck(Check):
    """Report the empty cells of a nearly complete column that the schema does not require."""

    kind = "missing"
    title = "An empty cell in a complete column"
    method = (
        "A cell is empty in a column that 99% of the rows fill. It is a warning if the rest of the row is "
        "complete, and the rest of the study has one value there. A typed marker such as NA is not reported."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        max_missing_count = MAX_MISSING_FRACTION * profile.row_count
        columns = [
            column
            for column in profile.quantity_columns
            if 0 < profile.row_count - column.present_count <= max_missing_count
        ]
        missing_counts = np.sum([~column.is_present for column in columns], axis=0)
        for column in columns:
            if profile.get_schema_column(column).required:
                continue
            is_empty = ~column.is_present & profile.get_raw_text(column.name).isna().to_numpy()
            if (is_set_by_rule := profile.table.is_set_by_rule.get(column.name)) is not None:
                is_empty &= ~is_set_by_rule
            is_omitted = is_empty & (missing_counts == 1)
            for row in np.flatnonzero(is_omitted):
                is_omitted[row] = _is_constant(column.values[profile.studies.get_same_study_rows(row)])
            summary = f"{column.header} is empty, but nearly every other row has a value"
            if len(rows := np.flatnonzero(is_omitted)):
                warning = f"{summary}, and the rest of its study shares one"
                yield create_finding_group(self.kind, column.name, rows, warning, confidence=CONFIDENCE)
            if len(rows := np.flatnonzero(is_empty & ~is_omitted)):
                note = f"{summary}; its source may not report it"
                yield create_finding_group(
                    self.kind, column.name, rows, note, confidence=NOTE_CONFIDENCE, severity="note"
                )


def _is_constant(values: FloatArray) -> bool:
    """Return whether the `values` that are present repeat one number."""
    values = values[np.isfinite(values)]
    return len(values) >= MIN_CONSTANT_COUNT and not np.ptp(values)
