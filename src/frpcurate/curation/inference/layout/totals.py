"""Find the rows that are statistics of a table, by their label or, in any language, by arithmetic."""

import numpy as np
import pandas as pd

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.keywords import SUMMARY
from frpcurate.readers.grid import Grid

# The most rows at the end of a table that are tested for being statistics, and the fewest rows above them.
MAX_TRAILING_ROWS = 12
MIN_SPECIMEN_COUNT = 4
# Trailing rows are statistics if at least this fraction of them match one that is computed here.
MIN_RECOGNIZED_FRACTION = 0.5
# A row is a statistic if this many of its numbers, and this fraction of them, equal that statistic.
MIN_MATCHING_COLUMNS = 2
MIN_MATCHING_FRACTION = 0.75
# The bounds on the difference between a typed statistic and the computed one.
MAX_RELATIVE_ROUNDING_ERROR = 0.005
RELATIVE_FLOAT_TOLERANCE = 1e-9
MAX_DECIMALS = 8
# The name of a statistic is among the first so many text cells of its row: it may follow a citation.
MAX_NAME_POSITION = 2
# A column holds categories if more than this fraction of its cells are text, and it has at most so many
# distinct values, with on average at least so many rows each.
MIN_CATEGORY_TEXT_FRACTION = 0.8
MAX_CATEGORY_COUNT = 5
MIN_ROWS_PER_CATEGORY = 3
# The longest block whose mean or sum is recognized, and the number of rows that are tested for being one.
MAX_BLOCK_SIZE = 60
MAX_STATISTIC_CANDIDATES = 1_000
# The number of rows with a statistic's name and a specimen's text that are tested by arithmetic.
MAX_NAMED_CANDIDATES = 100
NAMED_STATISTICS = ("mean", "median", "min", "max", "sum", "std")
# The fraction of cells with a digit, from which a column of text holds numbered labels.
MIN_NUMBERED_FRACTION = 0.6


def find_summary_rows(grid: Grid, rows: IndexArray, columns: IndexArray) -> IndexArray:
    """Return those of `rows` whose `columns` are totals or other statistics of the remaining rows."""
    content = CellContent.from_grid(grid)
    is_summary = find_labeled_summaries(content, rows, columns) | find_block_statistics(
        content, rows, columns
    )
    remaining_rows = rows[~is_summary]
    trailing_count = find_trailing_statistics(grid.numbers[:, columns][remaining_rows])
    return np.union1d(rows[is_summary], remaining_rows[len(remaining_rows) - trailing_count :])


def find_labeled_summaries(content: CellContent, rows: IndexArray, columns: IndexArray) -> BoolArray:
    """Return a mask of the `rows` that name a statistic, and equal it or lack a specimen's text."""
    is_summary = np.zeros(len(rows), dtype=bool)
    is_named = np.zeros(len(rows), dtype=bool)
    text_positions = np.zeros(len(rows), dtype=np.intp)
    text_counts = content.count_texts(rows, columns)
    has_full_text = text_counts >= np.median(text_counts)
    is_candidate = (text_counts <= MAX_NAME_POSITION) | ~has_full_text
    max_category_count = min(MAX_CATEGORY_COUNT, len(rows) / MIN_ROWS_PER_CATEGORY)
    for column in columns:
        is_text = content.is_text[rows, column]
        codes = content.grid.codes[rows, column]
        text_positions += is_text
        candidates = np.flatnonzero(is_text & (text_positions <= MAX_NAME_POSITION))
        matches = candidates[content.match_codes(SUMMARY, codes[candidates])]
        is_named[matches] = True
        matches = matches[is_candidate[matches]]
        if not len(matches):
            continue
        if is_text.mean() > MIN_CATEGORY_TEXT_FRACTION and len(np.unique(codes)) <= max_category_count:
            # In a column of categories, "mean" is one of them if its row has all the text of a specimen,
            # and it either repeats or follows other text.
            is_repeated = np.bincount(codes[matches])[codes[matches]] > 1
            is_category = has_full_text[matches] & (is_repeated | (text_positions[matches] > 1))
            matches = matches[~is_category]
        is_summary[matches] = True
    for index in np.flatnonzero(is_named & ~is_summary)[:MAX_NAMED_CANDIDATES]:
        rows_above = rows[:index][~is_named[:index]]
        numbers = content.grid.numbers
        is_summary[index] = _is_any_statistic(
            numbers[rows[index], columns], numbers[np.ix_(rows_above, columns)]
        )
    return is_summary


@np.errstate(all="ignore")
def _is_any_statistic(row: FloatArray, above: FloatArray) -> bool:
    """Return whether `row` is one of `NAMED_STATISTICS` of all rows `above` it, or of the last few."""
    table = pd.DataFrame(above[::-1])
    block = table.head(MAX_BLOCK_SIZE).expanding()
    is_varying = np.vstack([block.min() < block.max(), table.min() < table.max()])
    for name in NAMED_STATISTICS:
        statistics = np.vstack([getattr(block, name)(), table.agg(name)])
        is_close = np.isclose(row, statistics, rtol=MAX_RELATIVE_ROUNDING_ERROR, atol=0)
        for index in np.flatnonzero((is_close & is_varying).sum(axis=1) >= MIN_MATCHING_COLUMNS):
            if _match_statistic(row[np.newaxis], statistics[index], is_varying[index])[0]:
                return True
    return False


def find_block_statistics(content: CellContent, rows: IndexArray, columns: IndexArray) -> BoolArray:
    """Return a mask of the `rows` that have no label and equal the mean or sum of the rows just above."""
    is_statistic = np.zeros(len(rows), dtype=bool)
    text_counts = content.count_texts(rows, columns)
    typical_text_count = np.median(text_counts)
    numbers = content.grid.numbers
    for index in np.flatnonzero(_find_unlabeled_rows(content, rows, columns))[:MAX_STATISTIC_CANDIDATES]:
        rows_above = rows[max(index - MAX_BLOCK_SIZE, 0) : index][::-1]
        # A row with all the text of a specimen needs one more column as evidence.
        min_matching_count = MIN_MATCHING_COLUMNS + int(text_counts[index] >= typical_text_count)
        filled_columns = columns[~np.isnan(numbers[rows[index], columns])]
        row = numbers[rows[index], filled_columns]
        block = numbers[np.ix_(rows_above, filled_columns)]
        is_statistic[index] = _is_block_statistic(row, block, min_matching_count)
    return is_statistic


@np.errstate(all="ignore")
def _is_block_statistic(row: FloatArray, block: FloatArray, min_matching_count: int) -> bool:
    """Return whether `row`, which has no NaN, is the mean or the sum of some leading rows of `block`."""
    # Row k of each array describes the first k + 1 rows of `block`.
    sums = np.nancumsum(block, axis=0)
    means = sums / np.cumsum(~np.isnan(block), axis=0)
    is_varying = np.fmin.accumulate(block) < np.fmax.accumulate(block)
    for statistics in (means, sums):
        is_close = np.abs(statistics - row) <= MAX_RELATIVE_ROUNDING_ERROR * np.abs(statistics)
        # These counts are upper bounds on those of `_match_statistic`, and rule out nearly every block.
        match_counts = (is_close & is_varying).sum(axis=1)
        value_counts = is_varying.sum(axis=1)
        is_possible = match_counts >= np.maximum(min_matching_count, MIN_MATCHING_FRACTION * value_counts)
        for index in np.flatnonzero(is_possible):
            # A column that is constant in the block shows that constant, or its sum.
            is_constant = ~is_varying[index] & np.isfinite(means[index])
            is_consistent = np.isclose(row, means[index]) | np.isclose(row, statistics[index])
            if not is_consistent[is_constant].all():
                continue
            if _match_statistic(row[np.newaxis], statistics[index], is_varying[index])[0]:
                return True
    return False


def _find_unlabeled_rows(content: CellContent, rows: IndexArray, columns: IndexArray) -> BoolArray:
    """Return a mask of the `rows` that lack a numbered label or citation where most rows have one."""
    is_unlabeled = np.zeros(len(rows), dtype=bool)
    text_fractions = content.is_text[np.ix_(rows, columns)].mean(axis=0)
    for column in columns[text_fractions >= MIN_NUMBERED_FRACTION]:
        codes, inverse = np.unique(content.grid.unmerged_codes[rows, column], return_inverse=True)
        has_digit = content.match_codes(r"\d", codes)[inverse]
        if has_digit.mean() >= MIN_NUMBERED_FRACTION:
            is_unlabeled |= ~has_digit
    return is_unlabeled


@np.errstate(all="ignore")
def find_trailing_statistics(numbers: FloatArray) -> int:
    """Return how many final rows of `numbers` are sums, means, deviations or extremes of the rows above."""
    candidate_count = min(MAX_TRAILING_ROWS, len(numbers) - MIN_SPECIMEN_COUNT)
    if candidate_count < 1:
        return 0
    head = numbers[:-candidate_count]
    tail = numbers[-candidate_count:]
    count = (~np.isnan(head)).sum(axis=0)
    total = np.nansum(head, axis=0)
    sum_of_squares = np.nansum(head**2, axis=0)
    minimum = np.fmin.reduce(head)
    maximum = np.fmax.reduce(head)
    for start, first_row in enumerate(tail):
        rows = tail[start:]
        mean = total / count
        standard_deviation = np.sqrt((sum_of_squares - total * mean) / (count - 1))
        is_varying = minimum < maximum
        moments = [_match_statistic(rows, value, is_varying) for value in (total, mean, standard_deviation)]
        extremes = [_match_statistic(rows, value, is_varying) for value in (minimum, maximum)]
        # One specimen may be the largest in every column, so a single extreme is no evidence.
        has_evidence = np.any(moments) or all(is_extreme.any() for is_extreme in extremes)
        is_matched = np.any([*moments, *extremes], axis=0)
        is_recognized = is_matched[0] and is_matched.mean() >= MIN_RECOGNIZED_FRACTION
        if has_evidence and is_recognized and not _are_duplicates(rows, head):
            return len(rows)
        count += ~np.isnan(first_row)
        total += np.nan_to_num(first_row)
        sum_of_squares += np.nan_to_num(first_row) ** 2
        minimum = np.fmin(minimum, first_row)
        maximum = np.fmax(maximum, first_row)
    return 0


def _are_duplicates(rows: FloatArray, earlier_rows: FloatArray) -> bool:
    """Return whether each of `rows` equals one of `earlier_rows`."""
    return all(
        np.isclose(earlier_rows, row, rtol=0, atol=0, equal_nan=True).all(axis=1).any() for row in rows
    )


def _match_statistic(rows: FloatArray, statistic: FloatArray, is_varying: BoolArray) -> BoolArray:
    """Return a mask of the `rows` that equal `statistic`, to their typed decimals, where `is_varying`."""
    difference = np.abs(rows - statistic)
    is_close = is_varying & (difference <= MAX_RELATIVE_ROUNDING_ERROR * np.abs(statistic))
    if is_close.sum() < MIN_MATCHING_COLUMNS:
        return np.zeros(len(rows), dtype=bool)
    error = difference - RELATIVE_FLOAT_TOLERANCE * np.abs(statistic)
    is_equal = error <= 0
    for decimals in range(MAX_DECIMALS + 1):
        is_equal |= (rows == rows.round(decimals)) & (error <= 0.5 / 10**decimals)
    match_counts = (is_equal & is_close).sum(axis=1)
    value_counts = (~np.isnan(rows) & is_varying).sum(axis=1)
    min_match_counts = np.maximum(MIN_MATCHING_COLUMNS, MIN_MATCHING_FRACTION * value_counts)
    is_statistic: BoolArray = match_counts >= min_match_counts
    return is_statistic
