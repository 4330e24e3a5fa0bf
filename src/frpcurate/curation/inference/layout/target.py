"""Selection of the default target: the main result of the test, which is a number or else a category.

Each column gets one score, the sum of the weights of the evidence in its values, position and header.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.inference.layout import keywords, result_words
from frpcurate.curation.inference.layout.column_summary import ColumnSummary
from frpcurate.curation.inference.layout.headers import ColumnHeader
from frpcurate.curation.inference.layout.quantities import Quantity
from frpcurate.curation.inference.layout.roles import RoleGuess
from frpcurate.curation.inference.layout.table import TableLayout
from frpcurate.curation.leakage.predictions import (
    find_prediction_evidence,
    has_prediction_header,
    is_comparable,
)
from frpcurate.curation.profiling.column_kinds import ColumnKind
from frpcurate.curation.profiling.header_words import names_identifier, split_words

# The weights of the evidence in a header.
DECLARED_TARGET_WEIGHT = 4.0
RESULT_HEADER_WEIGHT = 1.5
PERFORMANCE_WEIGHT = 1.8
PROPERTY_WEIGHT = 0.6
FORCE_UNIT_WEIGHT = 1.0
TITLE_WEIGHT = 1.3
CONDITION_WEIGHT = -1.3
RATIO_WEIGHT = -2.0
STATISTIC_WEIGHT = -2.0
TRANSFORMED_WEIGHT = -0.5
# The weights of the evidence in a column's position.
LAST_COLUMN_WEIGHT = 1.0
POSITION_WEIGHT = 0.8
# The weights of the evidence in its values. That of `Quantity.variation` rises from zero over this range.
VARIATION_WEIGHT = 3.5
VARIATION_RANGE = (0.35, 0.9)
COMPUTED_WEIGHT = -0.3
# The weight of an empty column. It falls to zero at this fraction of the values of the fullest column.
SPARSE_COLUMN_WEIGHT = -4.0
FULL_COLUMN_FRACTION = 0.7
# This smaller weight falls to zero only at the fullest column, and so decides between similar results.
INCOMPLETE_COLUMN_WEIGHT = -1.0
# The probability that a column is measured rises from 0 to 1 over these fractions of the largest `variation`.
RELATIVE_VARIATION_RANGE = (0.5, 0.9)
MIN_MEASURED_PROBABILITY = 0.5
# With no evidence in its header, the target needs this much `variation`.
MIN_UNNAMED_TARGET_VARIATION = 0.5

# The scores of a category: one whose header names an outcome, and a class label that ends the table.
# The first is below that of a measurement with no other evidence, and the second above it.
OUTCOME_CATEGORY_SCORE = 3.5
CLASS_LABEL_SCORE = 4.5
MAX_OUTCOME_COUNT = 20
# A class label is filled in at least this fraction of the rows.
MIN_LABEL_FILL_FRACTION = 0.9
# A class describes the material if a column repeats its numbers in more than the first fraction of the rows,
# and the class changes between those rows less than the second fraction as often as by chance.
MIN_REPEATED_FRACTION = 0.5
MAX_LABEL_CHANGE_FRACTION = 0.05

# The likeliest target is compared with at most this many columns that it might be a prediction of.
MAX_ALTERNATIVES = 3
# A measurement has at least this fraction of the `variation` of its prediction.
MIN_MEASUREMENT_VARIATION = 0.95
# Weaker evidence than this is not reported.
MIN_REPORTED_WEIGHT = 0.5
# Another column is named in the evidence if its score is within this margin of the target's.
RUNNER_UP_MARGIN = 0.5
# An abbreviation, and a word that is compared with a title, have at least these numbers of letters.
MIN_ABBREVIATION_LENGTH = 2
MIN_TITLE_WORD_LENGTH = 3

_BRACKETED_TEXT = re.compile(r"[(\[][^()\[\]]*[)\]]?")
_LETTERS = re.compile(r"[^\W\d_]+")
_TRANSFORMED = re.compile(r"^(?:log|ln\W|lg\W)|normali[sz]ed|scaled")


@dataclass(frozen=True)
class _Candidate:
    """A column's `header`, and the weight of each piece of evidence that it is the target."""

    header: ColumnHeader
    weights: dict[str, float]
    quantity: Quantity | None = None

    @property
    def score(self) -> float:
        return sum(self.weights.values())


def is_prediction_header(header: ColumnHeader) -> bool:
    """Return whether `header`, or a group above it, says that a code or a model computed the column."""
    is_force = bool(keywords.FORCE_UNIT.search(header.text))
    if has_prediction_header(header.name, is_force=is_force):
        return True
    if any(result_words.EXPERIMENTAL.search(split_words(text)) for text in (header.name, *header.groups)):
        return False
    return any(has_prediction_header(group, is_force=False) for group in header.groups)


def is_outcome_category(header: ColumnHeader) -> bool:
    """Return whether `header`, if it stands over a category, names how the test ended."""
    words = split_words(header.name)
    return bool(result_words.OUTCOME_CATEGORY.search(words) or result_words.DECLARED_TARGET.search(words))


def is_declared_target(header: ColumnHeader) -> bool:
    """Return whether `header`, or a group above it, is a word such as `Target` or `Output`."""
    texts = (header.name, *header.groups)
    return any(result_words.DECLARED_TARGET.search(split_words(text)) for text in texts)


def has_performance_header(header: ColumnHeader) -> bool:
    """Return whether `header`, or a group above it, names a quantity by which tests rate a specimen."""
    return any(result_words.PERFORMANCE.search(split_words(text)) for text in (header.name, *header.groups))


def has_result_header(quantity: Quantity) -> bool:
    """Return whether the header of `quantity` holds any evidence that it is a result."""
    return any(weight > 0 for weight in _weigh_header(quantity, []).values())


def _is_condition(quantity: Quantity) -> bool:
    """Return whether the header of `quantity` names a size, a dose or a setting, and no response."""
    words = quantity.words
    if result_words.BEFORE_TEST.search(words) or any(
        result_words.DECLARED_INPUT.search(split_words(group)) for group in quantity.header.groups
    ):
        return True
    if any(pattern.search(words) for pattern in result_words.OUTCOME_PATTERNS):
        return False
    return bool(result_words.CONDITION.search(words))


def select_target(
    layout: TableLayout, columns: Sequence[ColumnSummary], quantities: Sequence[Quantity], file_name: str
) -> RoleGuess | None:
    """Return the main result among `columns`, or None if none fits.

    `quantities` are the numeric ones of `columns`, and `file_name` is that of the source.
    """
    candidates = _rank_candidates(layout, columns, quantities, file_name)
    if not candidates:
        return None
    best, prediction_evidence = _skip_predictions(candidates)
    quantity = best.quantity
    if quantity and quantity.variation < MIN_UNNAMED_TARGET_VARIATION and not has_result_header(quantity):
        return None
    evidence = [reason for reason, weight in best.weights.items() if reason and weight >= MIN_REPORTED_WEIGHT]
    evidence += prediction_evidence
    runner_up = candidates[1] if best is candidates[0] and len(candidates) > 1 else None
    if runner_up and runner_up.header.name and best.score - runner_up.score < RUNNER_UP_MARGIN:
        evidence.append(f"{runner_up.header.name} is almost as likely")
    return RoleGuess((best.header.column,), "; ".join(evidence))


def _rank_candidates(
    layout: TableLayout, columns: Sequence[ColumnSummary], quantities: Sequence[Quantity], file_name: str
) -> list[_Candidate]:
    """Return those of `columns` that may be the target, likeliest first."""
    columns = [
        column for column in columns if column.distinct_count > 1 and not is_prediction_header(column.header)
    ]
    numeric = {quantity.header: quantity for quantity in quantities}
    label = _find_class_label(columns, numeric)
    if label and not is_outcome_category(label.header) and _follows_from_input(layout, label, columns):
        label = None
    categories = [
        _Candidate(column.header, weights)
        for column in sorted(columns, key=lambda column: -column.filled_fraction)
        if (weights := _weigh_category(column, numeric.get(column.header), is_label=column is label))
    ]
    headers = {column.header for column in columns} - {category.header for category in categories}
    quantities = [quantity for quantity in quantities if quantity.header in headers and quantity.variation]
    title_words = _LETTERS.findall(split_words(f"{PurePath(file_name).stem} {layout.grid.sheet}"))
    value_weights = _weigh_values(quantities, ends_with_label=label is not None)
    numbers = [
        _Candidate(quantity.header, _weigh_header(quantity, title_words) | weights, quantity)
        for quantity, weights in zip(quantities, value_weights, strict=True)
    ]
    return sorted([*categories, *numbers], key=lambda candidate: -candidate.score)


def _is_category(column: ColumnSummary, quantity: Quantity | None) -> bool:
    """Return whether `column` has a few levels, which are text or else integers with no unit."""
    if column.distinct_count > min(MAX_OUTCOME_COUNT, column.row_count / 2):
        return False
    if quantity is None:
        return True
    variable = quantity.variable
    return not (variable.is_continuous or variable.fractional_rate or variable.unit)


def _find_class_label(
    columns: Sequence[ColumnSummary], quantities: dict[ColumnHeader, Quantity]
) -> ColumnSummary | None:
    """Return the column that ends `columns`, notes and references aside, if it classifies the outcome.

    Its header says so, or its values are yes and no. Several yes-no columns in a row are settings.
    """
    data_columns = [column for column in columns if not _is_annotation(column)]
    if not data_columns:
        return None
    *others, last = data_columns
    if not _is_category(last, quantities.get(last.header)) or last.filled_fraction < MIN_LABEL_FILL_FRACTION:
        return None
    if result_words.CLASS_LABEL.search(split_words(last.header.name)):
        return last
    follows_binary = bool(others) and _is_binary(others[-1])
    return last if _is_binary(last) and not follows_binary else None


def _follows_from_input(layout: TableLayout, label: ColumnSummary, columns: Sequence[ColumnSummary]) -> bool:
    """Return whether rows that share a number in one of `columns` share their `label`, as a material's do."""
    labels = layout.grid.unmerged_codes[layout.rows, label.header.column]
    frequencies = np.unique(labels, return_counts=True)[1] / len(labels)
    chance_rate = 1 - np.sum(frequencies**2)
    for column in columns:
        if column.distinct_count > MAX_OUTCOME_COUNT:
            numbers = layout.grid.numbers[layout.rows, column.header.column]
            order = np.argsort(numbers, kind="stable")
            is_repeated = np.diff(numbers[order]) == 0
            is_changed = np.diff(labels[order]) != 0
            has_repeats = is_repeated.mean() > MIN_REPEATED_FRACTION
            if has_repeats and is_changed[is_repeated].mean() < MAX_LABEL_CHANGE_FRACTION * chance_rate:
                return True
    return False


def _is_annotation(column: ColumnSummary) -> bool:
    """Return whether `column` is headed as a remark, a reference or an identifier."""
    patterns = (keywords.REMARK, keywords.REFERENCE, keywords.AUTHOR, keywords.YEAR)
    return any(map(column.matches_header, patterns)) or names_identifier(split_words(column.header.name))


def _is_binary(column: ColumnSummary) -> bool:
    return column.distinct_count == 2 and column.compute_match_fraction(result_words.BINARY_VALUE) == 1


def _weigh_category(column: ColumnSummary, quantity: Quantity | None, *, is_label: bool) -> dict[str, float]:
    """Return the evidence that `column` is a categorical target. It is empty if there is none."""
    if not _is_category(column, quantity):
        return {}
    if is_outcome_category(column.header):
        declared_weight = DECLARED_TARGET_WEIGHT * is_declared_target(column.header)
        score = CLASS_LABEL_SCORE if is_label else OUTCOME_CATEGORY_SCORE
        return {"its header names the outcome of the test": score + declared_weight}
    return {"it is a class label in the last column": CLASS_LABEL_SCORE} if is_label else {}


def _weigh_values(quantities: Sequence[Quantity], *, ends_with_label: bool) -> list[dict[str, float]]:
    """Return, for each of `quantities`, the evidence in its values and its position."""
    if not quantities:
        return []
    variations = np.array([quantity.variation for quantity in quantities])
    measured_probabilities = np.interp(variations / variations.max(), RELATIVE_VARIATION_RANGE, (0, 1))
    value_counts = np.array([quantity.original_value_count for quantity in quantities])
    fills = np.minimum(value_counts / np.max(value_counts * measured_probabilities), 1)
    ranks = np.unique([_get_position(quantity) for quantity in quantities], return_inverse=True)[1]
    # A column that is nearly empty does not end the table.
    rank_probabilities = np.zeros(ranks.max() + 1)
    np.maximum.at(rank_probabilities, ranks, measured_probabilities * fills)
    edge = "last"
    if _starts_with_results(rank_probabilities):
        edge = "first"
        ranks = ranks.max() - ranks
        rank_probabilities = rank_probabilities[::-1]

    weights = []
    for index, quantity in enumerate(quantities):
        rank = ranks[index]
        # Before a class label, the position counts only for a column that alone is measured.
        competing = np.delete(rank_probabilities, rank) if ends_with_label else rank_probabilities[rank + 1 :]
        edge_probability = measured_probabilities[index] * np.prod(1 - competing)
        variation_weight = float(np.interp(quantity.variation, VARIATION_RANGE, (0, VARIATION_WEIGHT)))
        weights.append(
            {
                "it varies between similar specimens": variation_weight,
                f"it is the {edge} measured column": LAST_COLUMN_WEIGHT * edge_probability,
                # The position alone is too weak to be reported.
                "": POSITION_WEIGHT * rank / len(rank_probabilities),
                "it is computed from other columns": COMPUTED_WEIGHT * bool(quantity.operands),
                "it is sparse": SPARSE_COLUMN_WEIGHT * max(1 - fills[index] / FULL_COLUMN_FRACTION, 0),
                "it is incomplete": INCOMPLETE_COLUMN_WEIGHT * (1 - fills[index]),
            }
        )
    return weights


def _get_position(quantity: Quantity) -> int:
    """Return the column index of `quantity`, or of its last operand: a computed column adds no information.

    A formula can be solved for any of its columns, so one that is headed as a result keeps its own index.
    """
    if len(quantity.operands) > 1 and has_result_header(quantity):
        return quantity.header.column
    return max(map(_get_position, quantity.operands), default=quantity.header.column)


def _starts_with_results(measured_probabilities: FloatArray) -> bool:
    """Return whether all measured columns, by their `measured_probabilities`, precede all settings."""
    is_measured = measured_probabilities > MIN_MEASURED_PROBABILITY
    measured_count = int(is_measured.sum())
    return bool(is_measured[:measured_count].all()) and 2 * measured_count <= len(is_measured)


def _weigh_header(quantity: Quantity, title_words: Sequence[str]) -> dict[str, float]:
    """Return the evidence in the header of `quantity`. `title_words` name its file and its sheet."""
    header = quantity.header
    words = quantity.words
    is_result = bool(result_words.ULTIMATE_SYMBOL.search(header.name)) or any(
        result_words.EXPERIMENTAL.search(text) or result_words.LIMIT_STATE.search(text)
        for text in (words, *map(split_words, header.groups))
    )
    if has_performance_header(header):
        quantity_weight = PERFORMANCE_WEIGHT
    else:
        quantity_weight = PROPERTY_WEIGHT * any(
            pattern.search(words) for pattern in (result_words.PROPERTY, result_words.AFTER_TEST)
        )
    is_ratio = "/" in _BRACKETED_TEXT.sub("", quantity.variable.name)
    return {
        "its header marks it as the target": DECLARED_TARGET_WEIGHT * is_declared_target(header),
        "its header names a test result": RESULT_HEADER_WEIGHT * is_result,
        "its header names a measured property": quantity_weight,
        "it is a force or a moment": FORCE_UNIT_WEIGHT * bool(keywords.FORCE_UNIT.search(header.text)),
        "the file or the sheet is named after it": TITLE_WEIGHT * _is_in_title(quantity, title_words),
        "it is a test condition": CONDITION_WEIGHT * _is_condition(quantity),
        "it is a ratio or is estimated": RATIO_WEIGHT
        * (is_ratio or quantity.classification.kind is ColumnKind.COMPUTED),
        "it is a statistic": STATISTIC_WEIGHT * bool(result_words.STATISTIC.search(words)),
        "it is rescaled": TRANSFORMED_WEIGHT * bool(_TRANSFORMED.search(words)),
    }


def _is_in_title(quantity: Quantity, title_words: Sequence[str]) -> bool:
    """Return whether `title_words` hold the name of `quantity`, in full or as initials on either side."""
    words = _LETTERS.findall(_BRACKETED_TEXT.sub("", quantity.words))
    long_words = {word for word in words if len(word) >= MIN_TITLE_WORD_LENGTH}
    if long_words and long_words <= set(title_words):
        return True
    initials = "".join(word[0] for word in words)
    if len(initials) >= MIN_TITLE_WORD_LENGTH and initials in title_words:
        return True
    name = quantity.variable.name
    title_initials = "".join(word[0] for word in title_words)
    is_abbreviation = name.isupper() and len(name) >= MIN_ABBREVIATION_LENGTH
    return is_abbreviation and (name.casefold() in title_initials or name.casefold() in title_words)


def _skip_predictions(candidates: Sequence[_Candidate]) -> tuple[_Candidate, list[str]]:
    """Return the first of `candidates`, or the measurement that it predicts, and why columns were skipped."""
    first = candidates[0]
    best = first.quantity
    if not best or result_words.EXPERIMENTAL.search(best.words) or is_declared_target(best.header):
        return first, []
    numeric = {candidate.quantity: candidate for candidate in candidates if candidate.quantity}
    in_table_order = sorted(numeric, key=lambda quantity: quantity.header.column)
    alternatives = [
        quantity
        for quantity in numeric
        if quantity is not best
        and quantity.variation >= MIN_MEASUREMENT_VARIATION * best.variation
        and not _is_condition(quantity)
        and is_comparable(best.variable, quantity.variable)
    ]
    evidence: list[str] = []
    for alternative in alternatives[:MAX_ALTERNATIVES]:
        others = [quantity.variable for quantity in in_table_order if quantity not in (best, alternative)]
        if find_prediction_evidence(best.variable, alternative.variable, others):
            evidence.append(f"{best.header.name} is computed from the inputs")
            best = alternative
    return numeric[best], evidence
