"""A whole column in another unit than its header declares."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.precision import format_number
from frpcurate.curation.checks.check import Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.table_profile import TableProfile

CONFIDENCE = 0.8


class HeaderUnitCheck(Check):
    """Report the first cell of a column whose values are usual only in another unit than the declared one."""

    kind = "unit-slip"
    title = "A header that states the wrong unit"
    method = (
        "A quantity that the glossary knows has values that are usual only in another unit than is stated."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        for column in profile.quantity_columns:
            if profile.has_schema_limits(column) or not (match := column.glossary_match):
                continue
            if match.declared_unit in (None, match.unit):
                continue
            summary = (
                f"{column.header} is declared in {match.declared_unit}, but its median of "
                f"{format_number(column.median)} is typical of {match.name} in {match.unit}"
            )
            first_row = np.flatnonzero(column.is_present & (column.values != 0))[:1]
            messages = [f"{summary}. This applies to the whole column."]
            yield create_finding_group(
                self.kind, column.name, first_row, summary, confidence=CONFIDENCE, messages=messages
            )
