"""What an aligned table says of each cell."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.core.precision import format_number
from frpcurate.curation.source_checking.agreement import is_beyond_rounding
from frpcurate.curation.source_checking.alignment import UNPAIRED, Alignment, ColumnPair
from frpcurate.curation.source_checking.evidence import CellEvidence, Location, Status
from frpcurate.curation.source_checking.header_fit import Fit
from frpcurate.curation.source_checking.printed_columns import locate_box
from frpcurate.curation.source_checking.study import Study

# A printed column contradicts only if this fraction of its rows agree.
MIN_AGREEING_ROW_FRACTION = 0.6
# A row that is paired by its values alone contradicts only if this many other values agree.
MIN_UNLABELED_AGREEING_COUNT = 3
# And only if this fraction of the study's rows, or of the printed rows, is paired.
MIN_UNLABELED_COVERAGE = 0.7
# A label is reported as wrong only if this fraction of the study's labels are those of the table.
MIN_LABELED_FRACTION = 0.75
# A value that more printed rows have than this cannot be traced to one of them.
MAX_SOURCE_ROW_COUNT = 2
# The pairs of digits that OCR confuses.
CONFUSABLE_DIGITS = frozenset(map(frozenset, ("38", "56", "68", "08", "17", "58", "89", "06", "09", "35")))

_NON_DIGIT = re.compile(r"\D")


def list_cell_evidence(study: Study, alignment: Alignment) -> Iterator[tuple[str, int, CellEvidence]]:
    """Yield the column name, the study's row index and the evidence of each cell that `alignment` decides."""
    partners = alignment.partners
    can_contradict = _find_reliable_rows(alignment)
    for pair in alignment.pairs:
        is_agreeing = pair.find_agreeing_rows(partners)
        is_compared = pair.find_compared_rows(partners)
        is_reliable = is_agreeing.sum() >= MIN_AGREEING_ROW_FRACTION * is_compared.sum()
        # One of two rows is enough under the column's own symbol.
        is_reliable |= is_compared.sum() == 2 and pair.fit == Fit.SYMBOL
        for row in np.flatnonzero(is_compared).tolist():
            if is_agreeing[row]:
                yield pair.column.name, row, create_evidence(Status.CONFIRMED, pair, partners[row])
            elif is_reliable and can_contradict[row] and is_contradiction(pair, row, partners[row]):
                explanation = _explain_value(study, alignment, pair, row)
                yield (
                    pair.column.name,
                    row,
                    create_evidence(Status.CONTRADICTED, pair, partners[row], explanation),
                )
        yield from _list_zero_evidence(pair, partners, can_contradict if is_reliable else None)


def _list_zero_evidence(
    pair: ColumnPair, partners: IndexArray, can_contradict: Sequence[bool] | None
) -> Iterator[tuple[str, int, CellEvidence]]:
    """Yield the evidence for the zeros of a column, which take no part in the alignment."""
    printed = pair.printed
    for row in np.flatnonzero((pair.column.values == 0) & (partners != UNPAIRED)).tolist():
        printed_row = partners[row]
        if printed.values[printed_row] == 0:
            yield pair.column.name, row, create_evidence(Status.CONFIRMED, pair, printed_row)
        elif printed.is_inherited[printed_row] or np.isnan(printed.values[printed_row]):
            continue
        elif can_contradict and can_contradict[row] and is_contradiction(pair, row, printed_row):
            yield pair.column.name, row, create_evidence(Status.CONTRADICTED, pair, printed_row)


def list_mislabeled_rows(
    study: Study, alignments: Sequence[Alignment]
) -> Iterator[tuple[int, str, Location]]:
    """Yield each row whose values are all printed under another label, with that label and its location."""
    for alignment in alignments[:1]:
        table = alignment.view.table
        if table.page.origin != "text" or alignment.is_labeled.mean() < MIN_LABELED_FRACTION:
            continue
        agreeing_counts, compared_counts = _count_agreements(alignment)
        is_identical = (agreeing_counts == compared_counts) & (
            agreeing_counts >= MIN_UNLABELED_AGREEING_COUNT
        )
        for row in np.flatnonzero(is_identical & (alignment.label_similarities == 0)).tolist():
            printed_row = alignment.partners[row]
            cell = table.rows[printed_row][alignment.label_column_index]
            if cell and study.labels[row]:
                yield row, cell.text, locate_box(table, cell.box)


def _count_agreements(alignment: Alignment) -> tuple[IndexArray, IndexArray]:
    """Return, for each row of the study, the number of values that agree and the number compared."""
    agreeing_counts = np.zeros(len(alignment.partners), dtype=np.intp)
    compared_counts = agreeing_counts.copy()
    for pair in alignment.pairs:
        agreeing_counts += pair.find_agreeing_rows(alignment.partners)
        compared_counts += pair.find_compared_rows(alignment.partners)
    return agreeing_counts, compared_counts


def create_evidence(
    status: Status, pair: ColumnPair, printed_row: int, explanation: str = ""
) -> CellEvidence:
    """Return the evidence of the cell in `printed_row` of the printed column of `pair`."""
    printed = pair.printed
    value = float(printed.values[printed_row] * pair.factor)
    return CellEvidence(
        status, value, printed.locate_cell(printed_row), printed.get_text(printed_row), explanation
    )


def is_contradiction(pair: ColumnPair, row: int, printed_row: int) -> bool:
    """Return whether the values differ by more than rounding, and the printed one is read reliably."""
    printed = pair.printed
    value = pair.column.values[row]
    printed_value = printed.values[printed_row] * pair.factor
    printed_resolution = printed.resolutions[printed_row] * pair.factor
    if not is_beyond_rounding(value, pair.column.resolutions[row], printed_value, printed_resolution):
        return False
    # A blank may mean "not measured". It inherits for certain only in a column with several blanks.
    if printed.is_inherited[printed_row] and not (pair.agreements.any(axis=0) & printed.is_inherited).any():
        return False
    return not _may_be_misread(pair, row, printed_row)


def _may_be_misread(pair: ColumnPair, row: int, printed_row: int) -> bool:
    """Return whether a lost decimal point or an OCR error may explain the difference."""
    printed = pair.printed
    cell = printed.cells[printed_row]
    if cell is None or cell.is_doubtful or not cell.is_numeric:
        return True
    resolution = printed.resolutions[printed_row]
    printed_value = printed.values[printed_row]
    decimal_count = round(-np.log10(resolution))
    printed_digits = _NON_DIGIT.sub("", f"{printed_value:.{decimal_count}f}").lstrip("0")
    own_value = pair.column.values[row] / pair.factor
    own_digits = _NON_DIGIT.sub("", f"{own_value:.{decimal_count}f}").lstrip("0")
    other_values = np.delete(printed.values, printed_row)
    # A value that another row repeats was read twice in the same way.
    if (other_values[~np.delete(printed.is_inherited, printed_row)] == printed_value).any():
        return False
    usual_resolution = Counter(printed.resolutions[~np.isnan(printed.values)].tolist()).most_common(1)[0][0]
    has_same_digits = _NON_DIGIT.sub("", format_number(own_value)).strip("0") == printed_digits.strip("0")
    is_outlier = not np.nanmin(other_values) / 3 < printed_value < np.nanmax(other_values) * 3
    if has_same_digits and is_outlier and resolution != usual_resolution:
        return True
    if printed.table.page.origin == "text":
        return False
    if is_outlier or resolution != usual_resolution:
        return True
    differences = [
        frozenset(digits) for digits in zip(own_digits, printed_digits, strict=False) if len(set(digits)) > 1
    ]
    return (
        len(own_digits) == len(printed_digits)
        and len(differences) == 1
        and differences[0] in CONFUSABLE_DIGITS
    )


def _find_reliable_rows(alignment: Alignment) -> list[bool]:
    """Return, for each row of the study, whether its printed row is certain enough to contradict it."""
    partners = alignment.partners
    agreeing_counts, compared_counts = _count_agreements(alignment)
    paired_count = len(set(partners.tolist()) - {UNPAIRED})
    coverage = paired_count / min(len(partners), len(alignment.view.table.rows))
    by_label = (alignment.label_similarities > 0) & (2 * agreeing_counts >= compared_counts - 1)
    by_values = (agreeing_counts >= MIN_UNLABELED_AGREEING_COUNT) & (coverage >= MIN_UNLABELED_COVERAGE)
    return list(by_label | by_values)


def _explain_value(study: Study, alignment: Alignment, pair: ColumnPair, row: int) -> str:
    """Return a sentence that says where the paper prints the database's value, if that is nearby."""
    printed_row = alignment.partners[row]
    for other in alignment.candidates:
        if (
            other.column is pair.column
            and other.printed is not pair.printed
            and other.agreements[row, printed_row]
        ):
            kind = "the calculated value" if other.printed.meaning.is_calculated else "this specimen's value"
            return f"The database has {kind} under {other.printed.header!r}."
    matching_rows = np.flatnonzero(pair.agreements[row])
    if not 0 < len(matching_rows) <= MAX_SOURCE_ROW_COUNT:
        return ""
    nearest_row = matching_rows[np.abs(matching_rows - printed_row).argmin()]
    owners = np.flatnonzero(alignment.partners == nearest_row)
    label = study.labels[owners[0]] if len(owners) else ""
    distance = int(nearest_row - printed_row)
    position = {-1: "the previous specimen", 1: "the next specimen"}.get(distance, "another specimen")
    return f"The database has the value of {position} in the table" + (f", {label}." if label else ".")
