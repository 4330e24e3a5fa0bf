"""The study of each row, from the specimens that a rule file lists under `members`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from frpcurate.config.documents import Document
from frpcurate.config.rules import Rules
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import BoolArray, IndexArray, ObjectArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.inference.layout.keywords import DITTO
from frpcurate.curation.reconciliation.citation_checks import is_part_of, read_citations
from frpcurate.curation.reconciliation.regions import TableRegion, describe_rows
from frpcurate.curation.reconciliation.row_checks import create_stale_rule_error
from frpcurate.curation.reconciliation.row_patterns import normalize_cells
from frpcurate.readers.grid import Grid

SPECIMEN_SEPARATOR = ";"
VALUE_SEPARATOR = "|"
EMPTY_VALUE = "(empty)"
NO_STUDY = "(no study)"
UNLISTED = -1
# The number of specimens that an error message offers to add.
MAX_LISTED_SPECIMENS = 8


def read_key_values(grid: Grid, rows: IndexArray, column: int) -> pd.Series:
    """Return the cells of `column` in `rows` as `members` lists them: free of separators and not empty."""
    codes = grid.unmerged_codes[rows, column]
    texts = grid.get_text_series(codes).fillna("")
    texts = texts.str.replace(rf"[{SPECIMEN_SEPARATOR}{VALUE_SEPARATOR}\s]+", " ", regex=True).str.strip()
    texts = texts.where(texts != "", EMPTY_VALUE)
    # A number is listed by its value, since 30.0 becomes 30 when a spreadsheet program saves the file.
    numbers = grid.string_numbers[codes]
    is_number = np.isfinite(numbers)
    texts[is_number] = [f"{number:.10g}" for number in numbers[is_number].tolist()]
    return texts


def normalize_keys(texts: Sequence[str]) -> list[str]:
    """Return `texts` as they are compared: regardless of letter case and spacing."""
    keys: list[str] = normalize_cells(pa.array(texts, pa.string())).to_pylist()
    return keys


def join_key(values: Sequence[str]) -> str:
    """Return the entry of `members` for a specimen that has `values` in the `identify_by` columns."""
    return f" {VALUE_SEPARATOR} ".join(values)


class MemberMatcher:
    """Matches the rows of `region` to the entries of its `members`, in whatever order the rows are."""

    def __init__(self, region: TableRegion, rules: Document[Rules]) -> None:
        self.region = region
        self.rules = rules
        blocks = [
            (index, study, specimens)
            for index, mapping in enumerate(region.rule.members)
            for study, specimens in mapping.items()
        ]
        self.key_paths = [("table", region.index, "members", index, study) for index, study, _ in blocks]
        self.studies = np.array([study for _, study, _ in blocks], dtype=object)
        entries = [
            (block, key)
            for block, (_, _, specimens) in enumerate(blocks)
            for key in specimens.split(SPECIMEN_SEPARATOR)
            if key.strip()
        ]
        self.entry_blocks = np.array([block for block, _ in entries], dtype=np.intp)
        self.entries_by_key: dict[str, list[int]] = defaultdict(list)
        for entry, key in enumerate(normalize_keys([key for _, key in entries])):
            self.entries_by_key[key].append(entry)
        self.values = [
            read_key_values(region.grid, region.rows, column).tolist() for column in region.key_columns
        ]
        self.citations = read_citations(region, rules.value)

    def assign_studies(self, default_studies: ObjectArray) -> tuple[ObjectArray, list[FindingGroup]]:
        """Return the study of each row and the errors. A new, cited row keeps its `default_studies`."""
        entries, is_ordered = self._match_entries()
        is_listed = entries != UNLISTED
        blocks = np.r_[self.entry_blocks, UNLISTED][entries]
        studies = default_studies.copy()
        studies[is_listed] = self.studies[blocks[is_listed]]
        errors = [*self._check_citations(blocks), *self._check_reused_labels(blocks)]
        is_known = is_listed | (self.citations != "")
        is_uncertain = ~is_known
        if is_ordered and is_uncertain.any():
            is_uncertain = self._infer_new_rows(studies, blocks, is_known)
        if is_uncertain.any():
            errors.append(self._create_uncertainty_error(np.flatnonzero(is_uncertain)))
        studies[is_uncertain | (studies == NO_STUDY)] = None
        return studies, errors

    def _match_entries(self) -> tuple[IndexArray, bool]:
        """Return each row's entry or `UNLISTED`, and whether the rows are still in the listed order."""
        rows_by_key: dict[str, list[int]] = defaultdict(list)
        normalized = zip(*map(normalize_keys, self.values), strict=True)
        for row, values in enumerate(normalized):
            # The longest entry that fits takes the row.
            for length in range(len(values), 0, -1):
                if (key := VALUE_SEPARATOR.join(values[:length])) in self.entries_by_key:
                    rows_by_key[key].append(row)
                    break
        entries = np.full(len(self.region.rows), UNLISTED, dtype=np.intp)
        is_tied = np.zeros(len(entries), dtype=bool)
        is_exact = np.zeros(len(entries), dtype=bool)
        for key, rows in rows_by_key.items():
            key_entries = self.entries_by_key[key]
            is_shared = len({self.entry_blocks[entry] for entry in key_entries}) > 1
            if len(rows) == len(key_entries) or (len(rows) < len(key_entries) and not is_shared):
                entries[rows] = key_entries[: len(rows)]
                is_tied[rows] = is_shared
                is_exact[rows] = len(rows) == len(key_entries)
        has_block_order = np.all(np.diff(self.entry_blocks[entries[entries != UNLISTED]]) >= 0)
        is_ordered = bool(has_block_order and np.all(np.diff(entries[is_exact]) > 0))
        if not is_ordered:
            entries[is_tied] = UNLISTED
        return entries, is_ordered

    def _check_citations(self, blocks: IndexArray) -> Iterator[FindingGroup]:
        rows = np.flatnonzero((blocks != UNLISTED) & (self.citations != ""))
        rows_by_pair = defaultdict(list)
        for row in rows.tolist():
            rows_by_pair[int(blocks[row]), self.citations[row]].append(row)
        for (block, citation), cited_rows in rows_by_pair.items():
            study = self.studies[block]
            if not is_part_of(citation, study, self.rules.value.study.aliases):
                yield create_stale_rule_error(
                    self.rules,
                    self.key_paths[block],
                    f"It lists {self.values[0][cited_rows[0]]!r} under {study!r}, but the sheet cites "
                    f"{citation!r} for {describe_rows(self.region.rows[cited_rows], self.region.grid)}. "
                    "If the sheet was sorted, undo that. Otherwise correct this entry, or add an alias.",
                )

    def _check_reused_labels(self, blocks: IndexArray) -> Iterator[FindingGroup]:
        """Yield an error for listed rows that stand under a new citation, and may belong to that study."""
        if self.rules.value.study.fill == "none":
            return
        is_cited = self.citations != ""
        citing_rows = np.maximum.accumulate(np.where(is_cited, np.arange(len(blocks)), UNLISTED))
        is_under_new_citation = (citing_rows != UNLISTED) & (blocks[citing_rows] == UNLISTED)
        rows_by_pair = defaultdict(list)
        for row in np.flatnonzero(is_under_new_citation & (blocks != UNLISTED)).tolist():
            rows_by_pair[int(blocks[row]), int(citing_rows[row])].append(row)
        for (block, citing_row), rows in rows_by_pair.items():
            study = self.studies[block]
            citation = self.citations[citing_row]
            if study == NO_STUDY or is_part_of(citation, study, self.rules.value.study.aliases):
                continue
            other_members = np.flatnonzero((blocks == block) & (citing_rows != citing_row))
            doubtful_rows = [row for row in rows if not self._is_closer_to(row, other_members, citing_row)]
            if doubtful_rows:
                location = describe_rows(self.region.rows[doubtful_rows], self.region.grid)
                yield create_stale_rule_error(
                    self.rules,
                    self.key_paths[block],
                    f"It lists {self.values[0][doubtful_rows[0]]!r} under {study!r}, but the new citation "
                    f"{citation!r} stands above {location}. "
                    "If the new study reuses the label, delete it from this entry. Otherwise type the "
                    "citation on that row.",
                )

    def _is_closer_to(self, row: int, study_rows: IndexArray, other_row: int) -> bool:
        """Return whether `row` shares as many values with one of `study_rows` as with `other_row`."""
        codes = self._get_value_codes(np.r_[row, other_row, study_rows])
        shared_counts = (codes[1:] == codes[0]).sum(axis=1)
        return bool(shared_counts[1:].max(initial=-1) >= shared_counts[0])

    def _get_value_codes(self, rows: IndexArray) -> NDArray[np.int32]:
        """Return the cell codes of the specimens at `rows`, without their study and label."""
        columns = [columns[0] for name, columns in self.region.columns.items() if name not in KEY_COLUMNS]
        sheet_rows = self.region.rows[rows]
        codes: NDArray[np.int32] = self.region.grid.unmerged_codes[np.ix_(sheet_rows, columns)]
        return codes

    def _infer_new_rows(self, studies: ObjectArray, blocks: IndexArray, is_known: BoolArray) -> BoolArray:
        """Fill `studies` for the rows that are not `is_known`, and return a mask of those left uncertain."""
        known_rows = np.flatnonzero(is_known)
        is_uncertain = np.zeros(len(studies), dtype=bool)
        is_ditto = np.zeros(len(studies), dtype=bool)
        if columns := self.region.columns.get("study"):
            cells = self.region.grid.get_text_series(
                self.region.grid.unmerged_codes[self.region.rows, columns[0]]
            )
            is_ditto = cells.str.contains(DITTO).to_numpy(bool)
        is_filled_down = self.rules.value.study.fill != "none"
        cited_blocks = {UNLISTED, *blocks[self.citations != ""].tolist()}
        for row in np.flatnonzero(~is_known).tolist():
            position = int(np.searchsorted(known_rows, row))
            if position == 0:
                is_uncertain[row] = True
                continue
            above = known_rows[position - 1]
            below = known_rows[position] if position < len(known_rows) else None
            is_enclosed = below is not None and studies[above] == studies[below]
            # If the next study has lost its citing row, the new row may be the first of that study.
            is_next_cited = below is None or blocks[below] in cited_blocks
            is_continued = is_ditto[row] or (
                is_filled_down and self._resembles(row, known_rows[studies[known_rows] == studies[above]])
            )
            if is_enclosed or (is_continued and is_next_cited):
                studies[row] = studies[above]
            else:
                is_uncertain[row] = True
        return is_uncertain

    def _resembles(self, row: int, study_rows: IndexArray) -> bool:
        """Return whether `row` keeps at least half of the values that all `study_rows` share.

        If it does not, it may belong to a new study whose citation is missing. One row shows no such values.
        """
        codes = self._get_value_codes(np.r_[row, study_rows])
        is_shared = (codes[1:] == codes[1]).all(axis=0) & (codes[1] > 0)
        kept_count = np.count_nonzero(is_shared & (codes[0] == codes[1]))
        return len(study_rows) < 2 or bool(2 * kept_count >= is_shared.sum())

    def _create_uncertainty_error(self, rows: IndexArray) -> FindingGroup:
        keys = [join_key([values[row] for values in self.values]) for row in rows[:MAX_LISTED_SPECIMENS]]
        return create_stale_rule_error(
            self.rules,
            ("table", self.region.index, "members"),
            f"The study is uncertain for {describe_rows(self.region.rows[rows], self.region.grid)}, which "
            "`members` does not identify. Type the citation on each row, or add each specimen to its "
            f"study's entry: {f'{SPECIMEN_SEPARATOR} '.join(keys)}",
        )
