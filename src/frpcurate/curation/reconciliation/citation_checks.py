"""The citations typed in a sheet, and checks of the studies that a rule file gives by position."""

import re
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray
lazy from rapidfuzz import fuzz

from frpcurate.config.documents import Document
from frpcurate.config.fields import LAST_ROW, RowRange
from frpcurate.config.rules import Rules
from frpcurate.config.schema import KEY_COLUMNS
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray, ObjectArray
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.inference.layout.keywords import DITTO
from frpcurate.curation.reconciliation.regions import TableRegion, describe_rows
from frpcurate.curation.reconciliation.row_checks import create_stale_rule_error
from frpcurate.curation.reconciliation.study_boundaries import RowChanges
from frpcurate.curation.reconciliation.values import join_text_columns, read_column_parts

# The least similarity, out of 100, at which the name of a range corrects the spelling of a citation.
MIN_SPELLING_SIMILARITY = 85
# Ranges that cover this fraction of the uncited specimens are meant to cover all of them.
MIN_COVERED_FRACTION = 0.8
# The number of rows, from the top, whose order is checked under `fill: down`.
MAX_COMPARED_ROWS = 1_000
MIN_STUDY_COUNT = 3
# The quantile of the similarity between unrelated rows that a displaced row must exceed.
NULL_QUANTILE = 0.9
# The fraction of uncited rows that may resemble another study far more than their own.
MAX_DISPLACED_FRACTION = 0.2
MIN_DISPLACED_COUNT = 3
# A cell such as "(thesis)" continues the citation above it.
_PARENTHESIS = re.compile(r"\([^()\d]*[^\W\d][^()]*\)")
_RANGE_FIX = "Correct the row numbers, or draft again to get `members`, which follows the rows."


def read_citations(region: TableRegion, rules: Rules) -> ObjectArray:
    """Return the citation typed on each specimen row of `region`, or in the heading above it; else ""."""
    parts = [part.unmerged_text for part in read_column_parts("study", [region])]
    is_cited = parts[0].notna() & ~parts[0].str.contains(DITTO) & ~parts[0].isin(rules.missing)
    citations: ObjectArray = join_text_columns(parts).where(is_cited, "").to_numpy(object, copy=True)
    if rules.study.fill == "heading":
        next_rows = np.searchsorted(region.rows, region.remark_rows)
        for row, heading in zip(next_rows.tolist(), read_headings(region), strict=True):
            if row < len(citations):
                citations[row] = heading
    return citations


def read_headings(region: TableRegion) -> ObjectArray:
    """Return the text of each row of `region` that holds one cell and no number."""
    return region.grid.get_text(
        region.grid.codes[region.remark_rows][:, list(region.headers.lines)].max(axis=1, initial=0)
    )


def _tokenize(citation: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+[a-z]?\b|\d+|[^\W\d_]+", citation.casefold()))


def is_part_of(citation: str, study: str, aliases: Mapping[str, str]) -> bool:
    """Return whether `citation` is `study`, a part of it such as its authors, or one of its `aliases`."""
    if citation == study or (_PARENTHESIS.fullmatch(citation) and not YEAR_REGEX.search(citation)):
        return True
    tokens = _tokenize(citation)
    study_tokens = _tokenize(study)
    if set(tokens) <= set(study_tokens):
        return True
    canonical = {_tokenize(alias): _tokenize(name) for alias, name in aliases.items()}
    return canonical.get(tokens, tokens) == canonical.get(study_tokens, study_tokens)


def _is_respelling(citation: str, study: str) -> bool:
    """Return whether `study` is a shortened or corrected spelling of `citation`."""
    tokens = _tokenize(citation)
    study_tokens = _tokenize(study)
    years = [[token for token in each if token[0].isdigit()] for each in (tokens, study_tokens)]
    is_similar = fuzz.ratio(" ".join(tokens), " ".join(study_tokens)) >= MIN_SPELLING_SIMILARITY
    return set(study_tokens) <= set(tokens) or (is_similar and years[0] == years[1])


def check_study_positions(region: TableRegion, rules: Document[Rules]) -> Iterator[FindingGroup]:
    """Yield an error for each `studies` range or `fill: down` of `rules` that `region` contradicts."""
    if region.rule.studies and len(region.rows):
        yield from list(_check_ranges(region, rules)) or _check_range_content(region, rules)
    elif rules.value.study.fill == "down" and not region.rule.members:
        yield from _check_filled_studies(region, rules)


def _check_range_content(region: TableRegion, rules: Document[Rules]) -> Iterator[FindingGroup]:
    """Yield an error for the `studies` ranges that the values of the uncited rows of `region` contradict."""
    range_by_start = {
        int(np.searchsorted(region.rows, RowRange.parse(rows_text).first - 1)): rows_text
        for rows_text in region.rule.studies
    }
    starts = np.array(sorted(range_by_start), dtype=np.intp)
    is_cited = read_citations(region, rules.value) != ""
    key_path = ("table", region.index, "studies")
    is_start = is_cited.copy()
    is_start[starts] = True
    changes = RowChanges(region)
    if _is_out_of_order(region, is_start) or changes.has_scattered_series(starts):
        yield create_stale_rule_error(
            rules,
            key_path,
            "Many rows share their values with another study, and not with that of their range, as after "
            "a sort. Undo the sort, or type the citation on each row.",
        )
        return
    for start, row in changes.find_shifted_starts(starts):
        if not is_cited[start]:
            rows_text = range_by_start[start]
            yield create_stale_rule_error(
                rules,
                (*key_path, rows_text),
                f"It starts {region.rule.studies[rows_text]!r} in "
                f"{describe_rows(region.rows[[start]], region.grid)}, which continues the values above it, "
                f"whereas a new series starts in {describe_rows(region.rows[[row]], region.grid)}. "
                f"{_RANGE_FIX}",
            )


def _check_filled_studies(region: TableRegion, rules: Document[Rules]) -> Iterator[FindingGroup]:
    """Yield an error if uncited rows of `region` do not belong to the study that is cited above them."""
    citations = read_citations(region, rules.value)
    is_cited = citations != ""
    cited_rows = np.flatnonzero(is_cited)
    if not len(cited_rows) or is_cited.all():
        return
    changes = RowChanges(region)
    if _is_out_of_order(region, is_cited) or changes.has_scattered_series(cited_rows):
        yield create_stale_rule_error(
            rules,
            ("study", "fill"),
            "Many rows share their values with another study, and not with the one cited above them, as "
            "after a sort. Undo the sort, type the citation on each row, or draft again to get `members`.",
        )
        return
    unmarked_starts = changes.find_unmarked_starts(cited_rows)
    if len(unmarked_starts):
        yield create_stale_rule_error(
            rules,
            ("study", "fill"),
            "Values that are constant within the other studies change with no citation in "
            f"{describe_rows(region.rows[unmarked_starts], region.grid)}, as if a citing row was deleted. "
            "Type the citation there, even if it is the same as above.",
        )


def _is_out_of_order(region: TableRegion, is_cited: BoolArray) -> bool:
    """Return whether the uncited rows of `region` resemble other citing rows more than the one above."""
    rows = region.rows[:MAX_COMPARED_ROWS]
    is_cited = is_cited[:MAX_COMPARED_ROWS]
    cited_indices = np.flatnonzero(is_cited)
    above = np.cumsum(is_cited) - 1
    uncited_indices = np.flatnonzero(~is_cited & (above >= 0))
    if len(cited_indices) < MIN_STUDY_COUNT or not len(uncited_indices):
        return False
    columns = [columns[0] for name, columns in region.columns.items() if name not in KEY_COLUMNS]
    codes = region.grid.unmerged_codes[np.ix_(rows, np.array(columns, dtype=np.intp))]
    similarity = _compute_similarity(codes, uncited_indices, cited_indices)
    # Independently shuffled columns show how similar two unrelated rows can be.
    shuffled = np.random.default_rng(0).permuted(codes, axis=0)
    null_similarity = _compute_similarity(shuffled, uncited_indices, cited_indices).max(axis=1)
    threshold = np.quantile(null_similarity, NULL_QUANTILE)
    own_similarity = similarity[np.arange(len(uncited_indices)), above[uncited_indices]]
    is_displaced = similarity.max(axis=1) > np.maximum(2 * own_similarity, threshold)
    return bool(is_displaced.sum() >= MIN_DISPLACED_COUNT and is_displaced.mean() > MAX_DISPLACED_FRACTION)


def _compute_similarity(codes: NDArray[np.int32], left: IndexArray, right: IndexArray) -> FloatArray:
    """Return the information content of the cells that each row in `left` shares with each in `right`."""
    similarity = np.zeros((len(left), len(right)))
    for column in codes.T:
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        information = np.log(len(column) / counts)[inverse] * (column > 0)
        similarity += (column[left, None] == column[right]) * information[left, None]
    return similarity


def _check_ranges(region: TableRegion, rules: Document[Rules]) -> Iterator[FindingGroup]:
    citations = read_citations(region, rules.value)
    is_covered = np.zeros(len(region.rows), dtype=bool)
    names = set(region.rule.studies.values())
    for rows_text, study in region.rule.studies.items():
        key_path = ("table", region.index, "studies", rows_text)
        first, last = RowRange.parse(rows_text)
        start, stop = np.searchsorted(region.rows, [first - 1, last]).tolist()
        is_covered[start:stop] = True
        contradictions = [
            citation
            for citation in dict.fromkeys(citations[start:stop])
            if not is_part_of(citation, study, rules.value.study.aliases)
            and (citation in names or not _is_respelling(citation, study))
        ]
        if contradictions:
            rows = region.rows[start:stop][citations[start:stop] == contradictions[0]]
            yield create_stale_rule_error(
                rules,
                key_path,
                f"It gives rows {rows_text} to {study!r}, but {contradictions[0]!r} is cited in "
                f"{describe_rows(rows, region.grid)}. {_RANGE_FIX} If both name one study, add an alias.",
            )
        elif start == stop or region.grid.height < last < LAST_ROW:
            problem = "hold no specimen" if start == stop else "end below the last row of the sheet"
            yield create_stale_rule_error(
                rules, key_path, f"Rows {rows_text} ({study}) {problem}. {_RANGE_FIX}"
            )
    study_rule = rules.value.study
    is_uncited = citations == ""
    has_default = study_rule.name or study_rule.same or study_rule.fill != "none"
    if (
        not has_default
        and is_uncited[-1]
        and not is_covered[-1]
        and is_covered.mean() >= MIN_COVERED_FRACTION
    ):
        rows = describe_rows(region.rows[is_uncited & ~is_covered], region.grid)
        key_path = ("table", region.index, "studies", rows_text)
        yield create_stale_rule_error(
            rules, key_path, f"The ranges end above the last specimen, and omit {rows}. {_RANGE_FIX}"
        )
