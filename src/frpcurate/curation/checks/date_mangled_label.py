"""A label such as 1-2 that a spreadsheet stored as a date."""

import datetime
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.years import YEAR_PATTERN
from frpcurate.curation.checks.check import (
    Check,
    create_finding_group,
    find_matching_rows,
)
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.table_profile import TableProfile

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_PATTERN = f"(?:{'|'.join(MONTHS)}|mrz|mär|mai|okt|dez)"
# A date as a workbook holds it, and in the forms in which spreadsheet programs export it.
_DATE_PATTERNS = (
    rf"{YEAR_PATTERN}-[01]\d-[0-3]\d(?: 00:00:00)?",
    rf"\d\d?(?:-|\. ?){_MONTH_PATTERN}(?:-\d\d)?",
    rf"{_MONTH_PATTERN}-\d\d",
    rf"\d\d?[/.]\d\d?[/.]{YEAR_PATTERN}",
    r"\d\d?月\d\d?日",
)
# A date that has lost its format shows as the days since this epoch. The bounds are the years 2000 and 2036.
SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
MIN_DAY_NUMBER = 36526
MAX_DAY_NUMBER = 49999
# If more than this fraction of the labels are dates, the specimens are named that way.
MAX_DATE_FRACTION = 0.9
# The same holds for day numbers beyond both this fraction and this count.
MAX_DAY_NUMBER_FRACTION = 0.2
MAX_DAY_NUMBER_COUNT = 3
# It also holds if there are more than this many other long numeric labels for each day number.
MAX_OTHER_NUMBER_RATIO = 0.5
CONFIDENCE = 0.9


class DateLabelCheck(Check):
    """Report the specimen labels that are dates, among labels that are not."""

    kind = "date-mangled-label"
    title = "A label stored as a date"
    method = "A label is a date, or a recent date's day number, among labels that are not."

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        labels = profile.table.frame["specimen"].astype("str")
        date_rows = find_matching_rows(labels, f"(?i)^(?:{'|'.join(_DATE_PATTERNS)})$")
        rows = np.union1d(date_rows, _find_day_numbers(labels, profile.studies.indices))
        if 0 < len(rows) <= MAX_DATE_FRACTION * labels.count():
            messages = [_describe_label(label) for label in labels.iloc[rows]]
            summary = "A spreadsheet has turned labels such as 1-2 into dates"
            yield create_finding_group(
                self.kind, "specimen", rows, summary, confidence=CONFIDENCE, messages=messages
            )

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        return np.asarray(profile.table.frame["specimen"].notna())


def _find_day_numbers(labels: pd.Series, study_indices: IndexArray) -> IndexArray:
    """Return the rows whose `labels` are recent day numbers, unless such numbers are the naming scheme."""
    number_rows = find_matching_rows(labels, "^[0-9]{4,6}$")
    if not len(number_rows):
        return number_rows
    texts = labels.iloc[number_rows]
    is_day = texts.astype(int).between(MIN_DAY_NUMBER, MAX_DAY_NUMBER) & ~texts.str.startswith("0")
    rows: IndexArray = number_rows[is_day.to_numpy()]
    is_rare = len(rows) <= max(MAX_DAY_NUMBER_FRACTION * labels.count(), MAX_DAY_NUMBER_COUNT)
    # A naming scheme of numbers explains only those of its own studies, or of its own length.
    is_comparable = np.isin(study_indices[number_rows], study_indices[rows])
    is_comparable |= (texts.str.len() == len(str(MIN_DAY_NUMBER))).to_numpy()
    is_isolated = is_comparable.sum() - len(rows) <= MAX_OTHER_NUMBER_RATIO * len(rows)
    return rows if is_rare and is_isolated else rows[:0]


def _describe_label(label: str) -> str:
    """Return the message for the date `label`, with the text that was probably typed."""
    message = f"The label {label} is a date"
    numbers = [int(digits) for digits in re.findall(r"\d+", label)]
    month = next((number for number, name in enumerate(MONTHS, 1) if name in label.lower()), None)
    if label.isdecimal():
        date = SPREADSHEET_EPOCH + datetime.timedelta(int(label))
        message += f" ({date}) that lost its format"
        numbers = [date.month, date.day]
    elif re.match(r"\d{4}-", label):
        numbers = numbers[1:]
    elif month:
        numbers = [month, *numbers]
    if len(numbers) < 2:
        return f"{message}."
    # The order of day and month depends on the computer's locale, so both orders are given.
    first, second = numbers[:2]
    readings = dict.fromkeys([f"{first}-{second}", f"{second}-{first}"])
    return f"{message}; it was probably typed as {' or '.join(readings)}."
