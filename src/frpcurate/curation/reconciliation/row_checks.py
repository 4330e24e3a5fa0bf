"""Checks that the rows which a rule file reads, skips and takes as the header are what it says."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from frpcurate.config.documents import Document
from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.rules import Rules
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.inference.layout.content import CellContent
from frpcurate.curation.inference.layout.headers import is_name_row
from frpcurate.curation.inference.layout.row_spans import find_numeric_columns
from frpcurate.curation.inference.layout.rows import (
    MIN_FULL_ROW_FRACTION,
    SkipReason,
    classify_rows,
    is_column_numbering,
)
from frpcurate.curation.inference.layout.totals import (
    find_labeled_summaries,
    find_summary_rows,
    find_trailing_statistics,
)
from frpcurate.curation.reconciliation.regions import TableRegion, describe_rows
from frpcurate.curation.reconciliation.row_patterns import NO_MATCH

# The least Jaccard similarity between the numeric cells of a row and those of a typical specimen.
MIN_SHAPE_SIMILARITY = 0.75
# A row that has this many of the headers in other columns heads another table.
MIN_MOVED_HEADERS = 2
# The number of values that a labeled row under the table needs to be an incomplete specimen.
MIN_INCOMPLETE_NUMBERS = 2
# The number of specimens from which the typical row is estimated.
MAX_SAMPLE_ROWS = 2_000


class RowClassifier:
    """Classifies the rows of the sheet of `region` by their content, whatever the rules say of them."""

    def __init__(self, region: TableRegion) -> None:
        self.region = region
        self.columns = np.array(list(region.headers.lines), dtype=np.intp)
        self.is_number = np.isfinite(region.grid.string_numbers)[region.grid.codes[:, self.columns]]
        self.number_counts = self.is_number.sum(axis=1)
        self.typical_count = float(np.median(self.number_counts[region.rows]))
        self.sample = region.rows[:: len(region.rows) // MAX_SAMPLE_ROWS + 1]

    @cached_property
    def content(self) -> CellContent:
        return CellContent.from_grid(self.region.grid)

    @cached_property
    def reasons(self) -> dict[int, SkipReason]:
        """Return why a draft would leave out each row of the table that is no specimen."""
        region = self.region
        rows = np.unique(np.concatenate([region.rows, region.remark_rows, region.skipped_rows]))
        numeric = find_numeric_columns(self.content, self.columns) if self.is_number.any() else rows[:0]
        if not len(numeric):
            return {}
        return classify_rows(self.content, rows, tuple(region.header_rows), self.columns, numeric)

    def select_specimens(self, rows: IndexArray) -> IndexArray:
        """Return those of `rows` that are filled like the specimens that were read, and are no statistic."""
        rows = rows[self.number_counts[rows] > self.typical_count / 2]
        if not len(rows):
            return rows
        grid = self.region.grid
        shapes = self.is_number[rows]
        typical = self.is_number[self.sample].mean(axis=0) >= 0.5
        # One more number is allowed, since a label may be one.
        union_sizes = np.maximum((shapes | typical).sum(axis=1) - 1, typical.sum())
        is_similar = (shapes & typical).sum(axis=1) >= MIN_SHAPE_SIMILARITY * union_sizes
        known_shapes = {shape.tobytes() for shape in self.is_number[self.sample]}
        is_known = np.array([shape.tobytes() in known_shapes for shape in shapes])
        rows = rows[is_similar | is_known]
        text_counts = self.content.is_text[:, self.columns].sum(axis=1)
        if text_counts[self.sample].min() > 0:
            rows = rows[text_counts[rows] > 0]
        is_numbering: BoolArray = np.array(
            [is_column_numbering(numbers) for numbers in grid.numbers[np.ix_(rows, self.columns)]], dtype=bool
        )
        rows = rows[~is_numbering]
        is_summary = find_labeled_summaries(self.content, np.r_[self.sample, rows], self.columns)[
            len(self.sample) :
        ]
        rows = rows[~is_summary]
        statistic_count = find_trailing_statistics(
            grid.numbers[np.ix_(np.r_[self.region.rows, rows], self.columns)]
        )
        selected_rows: IndexArray = rows[: max(len(rows) - statistic_count, 0)]
        return selected_rows

    def select_incomplete_specimens(self, rows: IndexArray) -> IndexArray:
        """Return those of `rows` that continue the table with a label and only some of the numbers."""
        region = self.region
        rows = rows[rows >= region.body_rows.stop]
        label_columns = [region.columns[key][0] for key in KEY_COLUMNS if key in region.columns]
        if not len(rows) or not label_columns:
            return rows[:0]
        is_numeric = self.is_number[self.sample].mean(axis=0) >= 0.5
        is_text = self.content.is_text[np.ix_(rows, self.columns[is_numeric])]
        number_counts = self.is_number[rows][:, is_numeric].sum(axis=1)
        # Text in the numeric columns heads another table.
        is_past_table = np.logical_or.accumulate(is_text.sum(axis=1) > number_counts)
        has_label = region.grid.is_filled[rows, label_columns[-1]]
        rows = rows[has_label & ~is_past_table & (number_counts >= MIN_INCOMPLETE_NUMBERS)]
        summaries = (
            find_summary_rows(region.grid, np.r_[region.rows, rows], self.columns) if len(rows) else rows
        )
        return np.setdiff1d(rows, summaries)


def check_header_rows(region: TableRegion, references: Collection[str]) -> Iterator[ConfigErrorDetail]:
    """Yield an error if the header of `region` includes a specimen, or its rows include another header.

    A row that holds one of `references` is a header.
    """
    yield from _check_moved_headers(region)
    if not region.rule.header or not len(region.rows):
        return
    rows = np.array(region.header_rows, dtype=np.intp)
    if not np.isfinite(region.grid.string_numbers[region.grid.codes[rows]]).any():
        return
    for row in RowClassifier(region).select_specimens(rows).tolist():
        if set(region.grid.get_text(region.grid.codes[row])).isdisjoint(references):
            yield ConfigErrorDetail(
                ("table", region.index, "header"),
                f"{region.grid.describe_row(row)} holds the numbers of a specimen, so it is no header. "
                "Correct the row numbers, or replace `header` with `header_text`, which follows the header "
                "when rows move.",
            )


def _check_moved_headers(region: TableRegion) -> Iterator[ConfigErrorDetail]:
    """Yield an error if specimens of `region` lie under a row that repeats its headers in other columns."""
    grid = region.grid
    if not len(region.rows) or not region.header_rows:
        return
    columns = list(region.headers.lines)
    rows = np.sort(np.concatenate([region.rows, region.skipped_rows]))
    rows = rows[rows < region.rows[-1]]
    is_text = np.isnan(grid.string_numbers)
    for column in columns:
        rows = rows[is_text[grid.codes[rows, column]]]
    header_codes = grid.unmerged_codes[np.ix_(region.header_rows, columns)]
    for row, row_codes in zip(rows.tolist(), grid.codes[np.ix_(rows, columns)], strict=True):
        is_name = np.isin(row_codes, header_codes) & (row_codes > 0)
        is_moved = is_name & (row_codes != header_codes).all(axis=0)
        texts = grid.get_text(row_codes[is_moved]).tolist()
        if is_name.sum() > len(columns) / 2 and len(texts) >= MIN_MOVED_HEADERS and is_name_row(texts):
            yield ConfigErrorDetail(
                ("table", region.index),
                f"{grid.describe_row(row)} repeats the headers, but has {texts[0]!r} in another column, so "
                "it starts another table. End this one with `end_before`, and add a `table` entry for that.",
            )
            return


def check_rows(
    region: TableRegion, regions: list[TableRegion], rules: Document[Rules], offset: int
) -> Iterator[FindingGroup]:
    """Yield the rows of `region` whose content contradicts `rules`.

    `regions` are all tables of the rule file, and `offset` is the table index of the first row of `region`.
    """
    if len(region.rows):
        classifier = RowClassifier(region)
        yield from _check_skipped_rows(classifier, rules)
        yield from _check_outside_rows(classifier, regions, rules)
        yield from _check_read_rows(classifier, rules, offset)


def create_stale_rule_error(
    rules: Document[Rules], key_path: tuple[str | int, ...], message: str
) -> FindingGroup:
    """Return the error for the rule at `key_path`, which `message` contradicts."""
    return FindingGroup("stale-rule", "error", _locate_message(rules, key_path, message))


def _locate_message(rules: Document[Rules], key_path: tuple[str | int, ...], message: str) -> str:
    line_number = rules.get_line_number(key_path)
    return f"The rule on line {line_number} of the rule file does not fit the sheet. {message}"


def _check_skipped_rows(classifier: RowClassifier, rules: Document[Rules]) -> Iterator[FindingGroup]:
    region = classifier.region
    rows = region.skipped_rows[classifier.number_counts[region.skipped_rows] > 0]
    if not len(rows):
        return
    text_counts = classifier.content.is_text[:, classifier.columns].sum(axis=1)
    specimens: dict[tuple[str, int], list[int]] = {}
    for row in rows.tolist():
        if row in classifier.reasons:
            continue
        pattern_index = int(region.pattern_matches[row])
        if pattern_index == NO_MATCH:
            specimens.setdefault(("skip", region.find_skip_index(row)), []).append(row)
        elif 0 < len(region.rule.skip_rows[pattern_index].with_) < text_counts[row]:
            specimens.setdefault(("skip_rows", pattern_index), []).append(row)
    for key_path, specimen_rows in specimens.items():
        yield create_stale_rule_error(
            rules,
            ("table", region.index, *key_path),
            f"It skips what reads as a specimen: {describe_rows(np.array(specimen_rows), region.grid)}. "
            "Correct or delete the entry. To leave out a specimen, use a decision with `exclude: true`; "
            "to skip any other row, list all its cells as `skip_rows: [{only: [CELL, ...]}]`.",
        )
    has_values = (np.abs(region.grid.numbers[np.ix_(rows, classifier.columns)]) > 0).any(axis=1)
    is_stray = (
        np.array([classifier.reasons.get(row) is SkipReason.LEFTOVER for row in rows.tolist()]) & has_values
    )
    if is_stray.any():
        summary = (
            f"Numbers without a specimen are skipped in {describe_rows(rows[is_stray], region.grid)}. "
            "If they continue the specimen above, move them into columns of its row."
        )
        yield FindingGroup("unread-cells", "warning", summary)
    full_rows = rows[~is_stray & (classifier.number_counts[rows] > classifier.typical_count / 2)]
    if len(full_rows):
        summary = f"The rule file skips numbers in {describe_rows(full_rows, region.grid)} as no specimens."
        yield FindingGroup("skipped-row", "note", summary)


def _check_outside_rows(
    classifier: RowClassifier, regions: list[TableRegion], rules: Document[Rules]
) -> Iterator[FindingGroup]:
    region = classifier.region
    is_outside = region.pattern_matches == NO_MATCH
    is_outside[region.numbered_skips] = False
    for other in regions:
        if other.grid.sheet == region.grid.sheet:
            is_outside[other.body_rows.start : other.body_rows.stop] = False
            is_outside[list(other.header_rows)] = False
    outside_rows = np.flatnonzero(is_outside)
    rows = np.union1d(
        classifier.select_specimens(outside_rows), classifier.select_incomplete_specimens(outside_rows)
    )
    above = rows[rows < region.header_rows.start]
    header_key = "header_text" if region.rule.header_text else "header"
    end_key = "end_before" if region.rule.end_before else "rows"
    for key, specimen_rows, fix in (
        (header_key, above, "Move them below the header"),
        (end_key, np.setdiff1d(rows, above), f"Correct `{end_key}` or add a `table` entry for them"),
    ):
        if len(specimen_rows):
            message = (
                f"What reads as specimens lies outside the table: "
                f"{describe_rows(specimen_rows, region.grid)}. "
                f"{fix}. If they are no part of it, add the decision `accept: rows-outside-table`."
            )
            yield FindingGroup(
                "rows-outside-table", "error", _locate_message(rules, ("table", region.index, key), message)
            )


def _check_read_rows(
    classifier: RowClassifier, rules: Document[Rules], offset: int
) -> Iterator[FindingGroup]:
    region = classifier.region
    statistics = find_summary_rows(region.grid, region.rows, classifier.columns)
    rows_by_kind = {("summary-row", "a total or another statistic"): statistics}
    sparse_rows = region.rows[
        classifier.number_counts[region.rows] < MIN_FULL_ROW_FRACTION * classifier.typical_count
    ]
    if len(sparse_rows) and (region.rule.header_text or region.rule.header):
        remarks = [row for row in sparse_rows.tolist() if row in classifier.reasons]
        rows_by_kind["remark-row", "a remark, a header or stray cells"] = np.setdiff1d(
            np.array(remarks, dtype=np.intp), statistics
        )
    for (kind, description), rows in rows_by_kind.items():
        if len(rows):
            line = rules.get_line_number(("table", region.index))
            summary = (
                f"The table on line {line} of the rule file includes what reads as {description}: "
                f"{describe_rows(rows, region.grid)}. List each under `skip_rows` as `{{with: TEXT}}`, "
                f"or, if it is a specimen, add a decision with `accept: {kind}`."
            )
            yield FindingGroup(kind, "error", summary, rows=offset + np.searchsorted(region.rows, rows))
