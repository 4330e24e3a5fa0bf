"""Detection of CSV records that lack a field in the middle, so that their later values are shifted.

Many programs omit trailing empty fields, so a short record is no error in itself. It is one if its values
fit their columns better after a gap is inserted, by a naive Bayes model of the kinds of value in each column.
"""

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray

# The classes of a field: empty, text, zero, and then one for each power of two of a number's magnitude.
EMPTY_CLASS = 0
TEXT_CLASS = 1
ZERO_CLASS = 2
FIRST_MAGNITUDE_CLASS = 3
MAX_BINARY_EXPONENT = 30
CLASS_COUNT = FIRST_MAGNITUDE_CLASS + 2 * MAX_BINARY_EXPONENT + 1
# The weight of a number in the two neighboring magnitude classes, and that of a short record in the model.
NEIGHBOR_WEIGHT = 0.5
SHORT_RECORD_WEIGHT = 0.1
# The least probability of a class among a column's values, and of an empty field. It bounds the evidence.
MIN_PROBABILITY = 0.01
# The gaps that are tried, in fields. A gap of all the missing fields is tried too.
GAP_WIDTHS = (1, 2, 3)
# The log-likelihood ratio above which the only short record of a file is shifted: a tie is ambiguous.
BASE_LOG_RATIO = -1.0
# That threshold rises by this multiple of the logarithm of the number of short records.
LOG_COUNT_FACTOR = 2.5


def classify_fields(numbers: FloatArray, is_filled: BoolArray) -> IndexArray:
    """Return the class of each field, from its value in `numbers` (NaN for text) and `is_filled`."""
    _, exponents = np.frexp(np.nan_to_num(numbers))
    clipped_exponents = np.clip(exponents, -MAX_BINARY_EXPONENT, MAX_BINARY_EXPONENT)
    magnitude_classes = FIRST_MAGNITUDE_CLASS + MAX_BINARY_EXPONENT + clipped_exponents
    conditions = [~is_filled, np.isnan(numbers), numbers == 0]
    return np.select(conditions, [EMPTY_CLASS, TEXT_CLASS, ZERO_CLASS], magnitude_classes).astype(np.intp)


def find_shifted_records(classes: IndexArray, missing_counts: IndexArray) -> BoolArray:
    """Return a mask of the records that fit the columns at least as well with a gap before some field.

    `classes` has the class of each field by record and column. `missing_counts` gives the number of fields
    that each record lacks.
    """
    is_short = missing_counts > 0
    log_ratios = _estimate_log_ratios(classes, is_short)
    short_classes = classes[is_short]
    short_missing_counts = missing_counts[is_short]
    columns = np.arange(classes.shape[1])
    unshifted_scores = log_ratios[columns, short_classes]
    threshold = BASE_LOG_RATIO + LOG_COUNT_FACTOR * np.log(is_short.sum())
    is_shifted = np.zeros(len(classes), dtype=bool)
    for gap_width in (*GAP_WIDTHS, len(columns)):
        shifts = np.minimum(short_missing_counts, gap_width)
        shifted_columns = np.minimum(columns + shifts[:, None], columns[-1])
        gains = log_ratios[shifted_columns, short_classes] - unshifted_scores
        # The total gain of shifting each field and all those after it.
        total_gains = np.cumsum(gains[:, ::-1], axis=1)[:, ::-1]
        is_better = (total_gains > threshold) & (short_classes != EMPTY_CLASS)
        is_shifted[is_short] |= is_better.any(axis=1)
    return is_shifted


def _estimate_log_ratios(classes: IndexArray, is_short: BoolArray) -> FloatArray:
    """Return the log of the probability of each class over that of an empty field, by column and class."""
    weights = np.where(is_short, SHORT_RECORD_WEIGHT, 1.0)
    counts = np.array([np.bincount(column, weights, CLASS_COUNT) for column in classes.T])
    counts[:, EMPTY_CLASS] = 0
    totals = np.maximum(counts.sum(axis=1, keepdims=True), SHORT_RECORD_WEIGHT)
    magnitude_counts = counts[:, FIRST_MAGNITUDE_CLASS:].copy()
    counts[:, FIRST_MAGNITUDE_CLASS + 1 :] += NEIGHBOR_WEIGHT * magnitude_counts[:, :-1]
    counts[:, FIRST_MAGNITUDE_CLASS:-1] += NEIGHBOR_WEIGHT * magnitude_counts[:, 1:]
    class_probabilities = np.maximum(counts / totals, MIN_PROBABILITY)
    empty_fractions = (classes == EMPTY_CLASS).mean(axis=0)
    empty_probabilities = np.clip(empty_fractions, MIN_PROBABILITY, 1 - MIN_PROBABILITY)
    filled_odds = (1 - empty_probabilities) / empty_probabilities
    log_ratios: FloatArray = np.log(class_probabilities * filled_odds[:, None])
    log_ratios[:, EMPTY_CLASS] = 0
    return log_ratios
