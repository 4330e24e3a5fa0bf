"""Infer which columns hold the study and the specimen's label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from frpcurate.core.arrays import BoolArray
from frpcurate.core.serial_numbers import is_counter
from frpcurate.core.years import YEAR_REGEX, is_year_column
from frpcurate.curation.inference.layout import keywords
from frpcurate.curation.inference.layout.column_summary import ColumnSummary
from frpcurate.curation.inference.layout.headers import ColumnHeader
from frpcurate.curation.inference.layout.table import TableLayout

# The score that a column needs for the study or the specimen role. A fitting header gives about this much.
MIN_ROLE_SCORE = 2.0
# A fraction of a column's rows or values above this is a majority.
MAJORITY = 0.5

# The weights of the evidence that a column names the study.
STUDY_HEADER_WEIGHTS = (
    (keywords.AUTHOR, 3.0),
    (keywords.REFERENCE, 2.6),
    (keywords.SOURCE, 2.0),
    (keywords.SITE, 1.4),
    (keywords.TITLE, 1.4),
)
# The score of a column of numbers that is headed as a reference or a site. Under `Series` it has the minimum.
NUMBERED_STUDY_SCORE = 2.5
CITATION_WEIGHT = 2.5
SURNAME_WEIGHT = 1.4
STUDY_BLOCKS_WEIGHT = 0.8
STUDY_POSITION_WEIGHT = -0.02
LONG_CITATION_WEIGHT = -1.0
UNIQUE_VALUES_WEIGHT = -2.5
SPECIMEN_AS_STUDY_WEIGHT = -2.0
REMARK_AS_STUDY_WEIGHT = -3.0
CATEGORY_AS_STUDY_WEIGHT = -2.0
SINGLE_STUDY_WEIGHT = -1.5
# The position penalty stops growing at this column index.
MAX_PENALIZED_STUDY_INDEX = 20
MAX_CITATION_LENGTH = 70
MAX_STUDY_DISTINCT_FRACTION = 0.9
# A column headed as a category needs this fraction of citations to escape its penalty.
MIN_CITATION_FRACTION = 0.15
# Surnames are evidence in a column with this many distinct values, at up to this index.
MIN_DISTINCT_SURNAMES = 4
MAX_SURNAME_COLUMN_INDEX = 3

# A column of reference numbers has integers in at least this fraction of its cells.
MIN_INTEGER_FRACTION = 0.9
# Identifiers name studies if their blocks have this many rows on average, and each has about one block.
MIN_ROWS_PER_BLOCK = 4
MAX_BLOCKS_PER_ID = 1.2
# A study column is incomplete if it is empty in more than this fraction of the blocks of another one.
MAX_UNCITED_BLOCK_FRACTION = 0.02

# A study column takes a year column only if this fraction of its values hold a surname.
MIN_SURNAME_FRACTION = 0.3
# A column headed as a year needs years in more than this fraction of its values, each shorter than this.
MIN_YEAR_FRACTION = 0.8
YEAR_LENGTH_LIMIT = 10
MAX_YEARS_PER_AUTHOR = 2

# The weights of the evidence that a column labels the specimens.
SPECIMEN_HEADER_WEIGHTS = ((keywords.SPECIMEN, 1.5), (keywords.IDENTIFIER, 1.0))
TEXT_LABEL_SCORE = 1.2
DISTINCT_LABELS_WEIGHT = 1.5
LABEL_POSITION_WEIGHT = -0.03
LONG_LABEL_WEIGHT = -0.6
CATEGORY_AS_LABEL_WEIGHT = -1.5
# For a numeric column, the header's score only breaks ties, and is scaled by this.
NUMERIC_LABEL_HEADER_FACTOR = 0.1
MAX_PENALIZED_LABEL_INDEX = 30
MAX_LABEL_LENGTH = 30
MIN_LABEL_TEXT_FRACTION = 0.2
MIN_DISTINCT_LABELS = 8
# With fewer distinct values, each in this many rows on average, words or two values are classes.
MIN_ROWS_PER_CLASS = 8
BINARY_CLASS_COUNT = 2
MAX_COUNTER_COLUMN_INDEX = 2
# Labels that several studies use may repeat within one study in this fraction of the rows.
MAX_REPEATED_LABEL_FRACTION = 0.05

_NUMBERED_LABEL = re.compile(r"^[^\W\d_]+[-_ ]?\d")


@dataclass(frozen=True)
class RoleGuess:
    """The indices of the columns that have a role, and the evidence for it."""

    columns: tuple[int, ...]
    evidence: str


@dataclass(frozen=True)
class ColumnRoles:
    """The columns of each role; None where no column fits."""

    study: RoleGuess | None = None
    specimen: RoleGuess | None = None
    target: RoleGuess | None = None


def find_roles(layout: TableLayout, known: ColumnRoles | None = None) -> ColumnRoles:
    """Return the `known` roles, and else the likeliest columns of `layout` for the study and the label."""
    known = known or ColumnRoles()
    study = known.study or _guess_study(layout, list_unassigned(layout, known.specimen, known.target))
    columns = list_unassigned(layout, study, known.target)
    specimen = (
        known.specimen or _guess_specimen(layout, columns) or _guess_local_labels(layout, columns, study)
    )
    return ColumnRoles(study, specimen, known.target)


def list_unassigned(layout: TableLayout, *guesses: RoleGuess | None) -> list[ColumnSummary]:
    """Return the non-empty columns of `layout` that are in none of `guesses`."""
    assigned = {index for guess in guesses if guess for index in guess.columns}
    columns = layout.column_summaries
    return [column for column in columns if column.distinct_count and column.header.column not in assigned]


def _guess_study(layout: TableLayout, columns: Sequence[ColumnSummary]) -> RoleGuess | None:
    """Return the one of `columns` that names the study, with its year column if it has one."""
    scores = [_score_study(column, index) for index, column in enumerate(columns)]
    if max(scores, default=0) < MIN_ROLE_SCORE:
        return _guess_numbered_blocks(columns)
    ranking = sorted(range(len(columns)), key=lambda index: -scores[index])
    best, *alternatives = (columns[index] for index in ranking if scores[index] >= MIN_ROLE_SCORE)
    best = next((other for other in alternatives if _is_more_complete(layout, other, best)), best)
    citation_fraction = best.compute_match_fraction(keywords.CITATION)
    evidence = f"{best.distinct_count:,} distinct values, {citation_fraction:.0%} of which are citations"
    if best.text_fraction < MAJORITY:
        evidence = f"{best.distinct_count:,} distinct numbers, under a header that names a source"
    if year := _find_year_column(layout, columns, best):
        return RoleGuess((best.header.column, year.column), f"{evidence}; the year has a column of its own")
    return RoleGuess((best.header.column,), evidence)


def _guess_numbered_blocks(columns: Sequence[ColumnSummary]) -> RoleGuess | None:
    """Return the one of `columns` that is headed just `ID` or `No.`, and numbers long blocks of rows."""
    for column in columns:
        is_bare_identifier = column.matches_header(keywords.IDENTIFIER) and not keywords.LETTER.search(
            keywords.IDENTIFIER.sub("", column.spaced_name)
        )
        block_count = round((1 - column.repeat_fraction) * column.row_count)
        has_long_blocks = 1 < block_count <= column.row_count / MIN_ROWS_PER_BLOCK
        if (
            is_bare_identifier
            and has_long_blocks
            and block_count <= MAX_BLOCKS_PER_ID * column.distinct_count
        ):
            evidence = f"{column.distinct_count:,} identifiers, each for one block of rows"
            return RoleGuess((column.header.column,), evidence)
    return None


def _is_more_complete(layout: TableLayout, column: ColumnSummary, other: ColumnSummary) -> bool:
    """Return whether `column` marks studies that `other` leaves empty, and so would merge if filled down."""
    # A series or a site is part of a paper, so only a paper or another site may replace one.
    are_both_sites = column.matches_header(keywords.SITE) and other.matches_header(keywords.SITE)
    if not are_both_sites and not _names_publications(column):
        return False
    # A coarser column, such as the journal, merges studies too, and a much finer one numbers specimens.
    if column.distinct_count < other.distinct_count or column.distinct_fraction > MAX_STUDY_DISTINCT_FRACTION:
        return False
    codes = layout.grid.unmerged_codes[layout.rows, column.header.column]
    other_codes = layout.grid.unmerged_codes[layout.rows, other.header.column]
    uncited_fraction = _compute_uncited_fraction(codes, other_codes > 0)
    reverse_fraction = _compute_uncited_fraction(other_codes, codes > 0)
    return uncited_fraction > max(MAX_UNCITED_BLOCK_FRACTION, reverse_fraction)


def _names_publications(column: ColumnSummary) -> bool:
    """Return whether `column` is headed as an author, a reference or a title, or mostly holds citations."""
    has_header = any(map(column.matches_header, (keywords.AUTHOR, keywords.REFERENCE, keywords.TITLE)))
    return has_header or column.compute_match_fraction(keywords.CITATION) > MAJORITY


def _compute_uncited_fraction(codes: NDArray[np.int32], is_cited: BoolArray) -> float:
    """Return the fraction of the blocks of `codes`, filled down, that have no row in `is_cited`."""
    filled_indices = np.flatnonzero(codes)
    is_new_value = np.diff(codes[filled_indices], prepend=0) != 0
    is_block_cited = np.logical_or.reduceat(is_cited, filled_indices[is_new_value])
    return float(1 - is_block_cited.mean())


def _has_qualified_header(column: ColumnSummary) -> bool:
    """Return whether the header of `column` has a word besides those for a study and its number."""
    return bool(keywords.LETTER.search(keywords.NUMBERED_STUDY.sub("", column.spaced_name)))


def _score_numbered_study(column: ColumnSummary, header_score: float) -> float:
    """Return the evidence that the numeric `column`, whose header has `header_score`, numbers the studies."""
    if not header_score or column.integer_fraction < MIN_INTEGER_FRACTION:
        return 0.0
    # `Reference no.` numbers studies, but `Reference load` and `Number of authors` do not.
    is_count = column.matches_header(keywords.COUNT)
    if _has_qualified_header(column) or is_count or column.distinct_count == column.row_count:
        return 0.0
    is_explicit = _names_publications(column) or column.matches_header(keywords.SITE)
    return NUMBERED_STUDY_SCORE if is_explicit else MIN_ROLE_SCORE


def _score_study(column: ColumnSummary, index: int) -> float:
    """Return the evidence that `column`, at `index` among the unassigned columns, names the study."""
    header_score = max(weight * column.matches_header(pattern) for pattern, weight in STUDY_HEADER_WEIGHTS)
    if column.text_fraction < MAJORITY:
        return _score_numbered_study(column, header_score)

    citation_fraction = column.compute_match_fraction(keywords.CITATION)
    is_remark = (
        column.matches_header(keywords.REMARK) and column.compute_match_fraction(keywords.LINK) < MAJORITY
    )
    has_blocks = column.repeat_fraction > MAJORITY and column.distinct_count > 1
    score = (
        header_score
        + CITATION_WEIGHT * citation_fraction
        + STUDY_BLOCKS_WEIGHT * has_blocks
        + STUDY_POSITION_WEIGHT * min(index, MAX_PENALIZED_STUDY_INDEX)
        + LONG_CITATION_WEIGHT * (column.median_length > MAX_CITATION_LENGTH)
        + REMARK_AS_STUDY_WEIGHT * is_remark
        + SINGLE_STUDY_WEIGHT * (column.distinct_count == 1 and header_score <= MIN_ROLE_SCORE)
    )
    if has_blocks and column.distinct_count >= MIN_DISTINCT_SURNAMES and index <= MAX_SURNAME_COLUMN_INDEX:
        score += SURNAME_WEIGHT * column.compute_match_fraction(keywords.SURNAME)
    is_category = citation_fraction < MIN_CITATION_FRACTION and column.matches_header(keywords.KIND)
    score += CATEGORY_AS_STUDY_WEIGHT * is_category
    if not header_score:
        score += UNIQUE_VALUES_WEIGHT * (column.distinct_fraction > MAX_STUDY_DISTINCT_FRACTION)
        score += SPECIMEN_AS_STUDY_WEIGHT * column.matches_header(keywords.SPECIMEN)
    # `Light source` or `Functional group`, with a few values and no citation, yields to any other candidate.
    if _has_qualified_header(column) and _is_categorical(column) and not _names_publications(column):
        return min(score, MIN_ROLE_SCORE)
    return score


def _find_year_column(
    layout: TableLayout, columns: Sequence[ColumnSummary], study: ColumnSummary
) -> ColumnHeader | None:
    """Return the one of `columns` that dates the citations in `study`, if those hold no year themselves."""
    has_own_years = study.compute_match_fraction(YEAR_REGEX) > MAJORITY
    if has_own_years or study.compute_match_fraction(keywords.SURNAME) < MIN_SURNAME_FRACTION:
        return None
    for column in columns:
        index = column.header.column
        is_adjacent = abs(index - study.header.column) == 1
        is_adjacent_year = is_adjacent and is_year_column(layout.grid.numbers[layout.rows, index])
        is_headed_year = (
            column.matches_header(keywords.YEAR)
            and column.compute_match_fraction(YEAR_REGEX) > MIN_YEAR_FRACTION
            and column.median_length < YEAR_LENGTH_LIMIT
        )
        if column is study or not (is_adjacent_year or is_headed_year):
            continue
        codes = layout.grid.unmerged_codes[np.ix_(layout.rows, [study.header.column, index])]
        citation_count = len(pd.DataFrame(codes[codes[:, 0] > 0]).drop_duplicates())
        # A year that a fill series incremented would make each row a study.
        if citation_count <= MAX_YEARS_PER_AUTHOR * (study.distinct_count + 1):
            return column.header
    return None


def _guess_specimen(layout: TableLayout, columns: Sequence[ColumnSummary]) -> RoleGuess | None:
    """Return the one of `columns` that labels the specimens."""
    scores = [_score_specimen(layout, column, index) for index, column in enumerate(columns)]
    if max(scores, default=0) < MIN_ROLE_SCORE:
        return None
    best = columns[int(np.argmax(scores))]
    return RoleGuess(
        (best.header.column,), f"{best.distinct_count:,} distinct values in {best.row_count:,} rows"
    )


def _guess_local_labels(
    layout: TableLayout, columns: Sequence[ColumnSummary], study: RoleGuess | None
) -> RoleGuess | None:
    """Return the one of `columns` with labels such as `B1` that are unique only within each `study`."""
    if not study or not study.columns:
        return None
    codes = layout.grid.unmerged_codes
    study_codes = pd.Series(codes[layout.rows, study.columns[0]])
    study_codes = study_codes.where(study_codes > 0).ffill()
    if study_codes.nunique() * MIN_ROWS_PER_BLOCK > len(study_codes):
        return None
    for column in columns:
        is_label = column.filled_fraction * column.compute_match_fraction(_NUMBERED_LABEL) > MAJORITY
        if is_label and not column.matches_header(keywords.KIND):
            pairs = pd.DataFrame({"study": study_codes, "label": codes[layout.rows, column.header.column]})
            if pairs.duplicated().mean() <= MAX_REPEATED_LABEL_FRACTION:
                return RoleGuess((column.header.column,), "its values are unique within each study")
    return None


def _is_categorical(column: ColumnSummary) -> bool:
    """Return whether `column` has a few values that each cover many rows, and so label no specimen."""
    filled_count = column.filled_fraction * column.row_count
    if (
        column.distinct_count >= MIN_DISTINCT_LABELS
        or filled_count < MIN_ROWS_PER_CLASS * column.distinct_count
    ):
        return False
    are_words = all(len(text) > 1 and not any(map(str.isdigit, text)) for text in column.sampled_values)
    return are_words or column.distinct_count <= BINARY_CLASS_COUNT


def _score_specimen(layout: TableLayout, column: ColumnSummary, index: int) -> float:
    """Return the evidence that `column`, at `index` among the unassigned columns, labels the specimens."""
    if _is_categorical(column):
        return 0.0
    header_score = max(weight * column.matches_header(pattern) for pattern, weight in SPECIMEN_HEADER_WEIGHTS)
    has_explicit_header = column.matches_header(keywords.SPECIMEN_ALONE)
    is_sparse_or_repeated = column.filled_fraction < MAJORITY or column.repeat_fraction > MAJORITY
    if (is_sparse_or_repeated or column.matches_header(keywords.REMARK)) and not has_explicit_header:
        return 0.0
    if column.text_fraction < MIN_LABEL_TEXT_FRACTION:
        numbers = layout.grid.numbers[layout.rows, column.header.column]
        is_leading_counter = header_score and index <= MAX_COUNTER_COLUMN_INDEX and is_counter(numbers)
        if has_explicit_header or is_leading_counter:
            return MIN_ROLE_SCORE + NUMERIC_LABEL_HEADER_FACTOR * header_score
        return 0.0
    if column.distinct_count < min(MIN_DISTINCT_LABELS, MAJORITY * column.row_count) and not header_score:
        return 0.0
    return (
        header_score
        + TEXT_LABEL_SCORE
        + DISTINCT_LABELS_WEIGHT * min(column.distinct_fraction / MAJORITY, 1)
        + LABEL_POSITION_WEIGHT * min(index, MAX_PENALIZED_LABEL_INDEX)
        + LONG_LABEL_WEIGHT * (column.median_length > MAX_LABEL_LENGTH)
        + CATEGORY_AS_LABEL_WEIGHT * column.matches_header(keywords.KIND)
    )
