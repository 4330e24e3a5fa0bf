"""Attribute each transcription error to one source, as a lead for checking the original report."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.comparison.discrepancies import TRANSCRIPTION_ERROR_KINDS
from frpcurate.comparison.linking import Linkage
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.column_regression import ColumnRegression, compute_logs
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.robust_statistics import compute_robust_std

# The reasons to suspect a cell, by source: "A", "B", both or neither.
type ReasonsBySource = dict[str, str]

RIDGE_PENALTY = 1.0
MIN_TRAINING_ROW_COUNT = 20
# The lower bound on the standard deviation of log residuals.
MIN_RESIDUAL_STD = 0.02
# The row counts from which a study has its own intercept, and its own standard deviation.
MIN_ROWS_FOR_STUDY_INTERCEPT = 2
MIN_ROWS_FOR_STUDY_STD = 3
# The pooled within-study variance counts as this many rows in a study's own.
POOLED_VARIANCE_PSEUDO_COUNT = 2
# The weight of a prediction with infinite standard deviation, which avoids division by zero.
MIN_PREDICTION_WEIGHT = 1e-12
# The suspected value's absolute z-score is at least this, and exceeds the other's by this margin and ratio.
MIN_SUSPECT_Z_SCORE = 2.0
MIN_Z_SCORE_MARGIN = 1.5
MIN_Z_SCORE_RATIO = 2.0
EXPECTED_VALUE_DIGITS = 3
# The offsets of the rows from which a result may have been copied, nearest first.
ADJACENT_ROW_OFFSETS = (-1, 1, -2, 2)


class _LogPrediction(NamedTuple):
    """The expected log values of some rows. `stds` is infinite where there is no prediction."""

    means: FloatArray
    stds: FloatArray


def _estimate_std(residuals: FloatArray) -> float:
    """Return the robust standard deviation of `residuals`: at least `MIN_RESIDUAL_STD`, inf if empty."""
    std = compute_robust_std(residuals)
    return np.inf if np.isnan(std) else max(std, MIN_RESIDUAL_STD)


def _add_study_intercepts(
    study_indices: IndexArray, observed: FloatArray, fitted: FloatArray, rows: IndexArray
) -> _LogPrediction:
    """Predict `rows` as `fitted` plus their study's mean residual from the finite `observed` values."""
    is_observed = np.isfinite(observed)
    residuals = (observed - fitted)[is_observed]
    studies = study_indices[is_observed]
    study_count = study_indices.max() + 1
    row_counts = np.bincount(studies, minlength=study_count)
    study_means = np.bincount(studies, residuals, study_count) / np.maximum(row_counts, 1)
    intercepts = np.where(row_counts >= MIN_ROWS_FOR_STUDY_INTERCEPT, study_means, residuals.mean())

    within_residuals = residuals - intercepts[studies]
    has_own_std = row_counts >= MIN_ROWS_FOR_STUDY_STD
    pooled_std = _estimate_std(within_residuals[has_own_std[studies]])
    sums_of_squares = np.bincount(studies, within_residuals**2, study_count)
    degrees_of_freedom = row_counts - 1 + POOLED_VARIANCE_PSEUDO_COUNT
    stds = np.sqrt((sums_of_squares + POOLED_VARIANCE_PSEUDO_COUNT * pooled_std**2) / degrees_of_freedom)
    stds[~has_own_std] = _estimate_std(residuals - residuals.mean())
    return _LogPrediction(fitted[rows] + intercepts[study_indices[rows]], stds[study_indices[rows]])


def _predict_logs(
    source: ComparisonSource, logs: FloatArray, column_index: int, rows: IndexArray
) -> _LogPrediction:
    """Predict `logs[column_index, rows]` from the other columns and the other rows of each study."""
    observed = logs[column_index].copy()
    observed[rows] = np.nan
    is_observed = np.isfinite(observed)
    training_count = int(is_observed.sum())
    if training_count < MIN_TRAINING_ROW_COUNT:
        return _LogPrediction(np.zeros(len(rows)), np.full(len(rows), np.inf))
    column_means = np.nansum(logs, axis=1) / np.maximum(np.isfinite(logs).sum(axis=1), 1)
    imputed_logs = np.where(np.isnan(logs), column_means[:, None], logs)
    regression = ColumnRegression.fit(imputed_logs[:, is_observed], RIDGE_PENALTY / training_count)
    fitted = regression.predict(imputed_logs)[column_index]
    by_regression = _add_study_intercepts(source.study_indices, observed, fitted, rows)
    # If a study holds the column constant, its mean alone predicts better.
    by_study_mean = _add_study_intercepts(source.study_indices, observed, np.zeros_like(fitted), rows)
    use_regression = by_regression.stds <= by_study_mean.stds
    return _LogPrediction(
        means=np.where(use_regression, by_regression.means, by_study_mean.means),
        stds=np.where(use_regression, by_regression.stds, by_study_mean.stds),
    )


def _attribute_by_prediction(
    a_logs: FloatArray, b_logs: FloatArray, predictions: Sequence[_LogPrediction]
) -> list[ReasonsBySource]:
    """For each pair of `a_logs` and `b_logs`, suspect the value that is far from both `predictions`."""
    weights = np.array([1 / prediction.stds**2 for prediction in predictions]) + MIN_PREDICTION_WEIGHT
    expected_logs = np.average([prediction.means for prediction in predictions], axis=0, weights=weights)
    inverse_stds = np.sqrt(weights.mean(axis=0))
    a_z_scores = np.abs(a_logs - expected_logs) * inverse_stds
    b_z_scores = np.abs(b_logs - expected_logs) * inverse_stds
    larger_z_scores = np.maximum(a_z_scores, b_z_scores)
    smaller_z_scores = np.minimum(a_z_scores, b_z_scores)
    is_a_suspected = a_z_scores > b_z_scores
    is_conclusive = (
        (larger_z_scores >= MIN_SUSPECT_Z_SCORE)
        & (larger_z_scores - smaller_z_scores >= MIN_Z_SCORE_MARGIN)
        & (larger_z_scores > MIN_Z_SCORE_RATIO * smaller_z_scores)
    )
    # If each source's prediction favors its own value, the predictions only repeat the disagreement.
    for prediction in predictions:
        is_a_farther = np.abs(a_logs - prediction.means) > np.abs(b_logs - prediction.means)
        is_conclusive &= np.isinf(prediction.stds) | (is_a_farther == is_a_suspected)
    reasons: list[ReasonsBySource] = [{} for _ in a_logs]
    for index in np.flatnonzero(is_conclusive):
        expected = format_number(round_significant(np.exp(expected_logs[index]), EXPECTED_VALUE_DIGITS))
        side = "A" if is_a_suspected[index] else "B"
        reasons[index][side] = f"its study and its other values suggest about {expected}"
    return reasons


def _describe_finding(source: ComparisonSource, column: str, row: int) -> str:
    """Quote the finding of the audit of `source` about `column` in `row`, or return ''."""
    message = source.finding_messages.get((row, column))
    return f"flagged by its own audit: {message}" if message else ""


def _describe_adjacent_duplicate(
    source: ComparisonSource, column: str, row: int, disputed_rows: set[int]
) -> str:
    """Name an undisputed adjacent row of the same study with the value of `row` in `column`, or return ''."""
    values = source.frame[column].to_numpy()
    studies = source.study_indices
    for offset in ADJACENT_ROW_OFFSETS:
        other_row = row + offset
        if not 0 <= other_row < len(values) or other_row in disputed_rows:
            continue
        if studies[other_row] == studies[row] and values[other_row] == values[row]:
            label = source.frame.specimen.iloc[other_row] or f"row {source.frame.row.iloc[other_row]}"
            direction = "above" if offset < 0 else "below"
            return f"it repeats the value of {label}, just {direction}"
    return ""


def _select_attribution(evidence: Iterable[ReasonsBySource]) -> tuple[str, str]:
    """Return the source and the reason of the first of `evidence` that suspects exactly one source."""
    for reasons in evidence:
        suspects = [(side, reason) for side, reason in reasons.items() if reason]
        if len(suspects) == 1:
            return suspects[0]
    return "", ""


def attribute_errors(
    a: ComparisonSource, b: ComparisonSource, linkage: Linkage, cells: pd.DataFrame, target: str
) -> pd.DataFrame:
    """Return the discrepancy `cells` with `suspected_source` ("A", "B" or "") and its `reason`.

    The evidence, in order of precedence, is the error's own class, an audit finding, a regression
    residual and, in the `target` column, a value that repeats an adjacent row's.
    """
    alignments = linkage.number_columns
    a_logs = compute_logs(np.array([a.get_numbers(alignment.a) for alignment in alignments]))
    b_logs = compute_logs(
        np.array([alignment.convert_values(b.get_numbers(alignment.b)) for alignment in alignments])
    )
    suspected_sources = cells.suspected_source.to_numpy(dtype=object, copy=True)
    reasons = np.where(suspected_sources != "", cells.note, "").astype(object)
    is_error = cells.kind.isin(TRANSCRIPTION_ERROR_KINDS).to_numpy()
    for column_index, alignment in enumerate(alignments):
        cell_indices = np.flatnonzero(is_error & (cells.column == alignment.a).to_numpy())
        if not len(cell_indices):
            continue
        pairs = linkage.pairs.iloc[cells.pair_index.iloc[cell_indices]]
        a_rows = pairs.a.to_numpy()
        b_rows = pairs.b.to_numpy()
        a_prediction = _predict_logs(a, a_logs, column_index, a_rows)
        b_prediction = _predict_logs(b, b_logs, column_index, b_rows)
        prediction_reasons = _attribute_by_prediction(
            a_logs[column_index, a_rows],
            b_logs[column_index, b_rows],
            [a_prediction, b_prediction],
        )
        disputed_a_rows = set(pairs.a)
        disputed_b_rows = set(pairs.b)
        for index, a_row, b_row, by_prediction in zip(
            cell_indices, pairs.a, pairs.b, prediction_reasons, strict=True
        ):
            if suspected_sources[index]:
                continue
            by_audit = {
                "A": _describe_finding(a, alignment.a, a_row),
                "B": _describe_finding(b, alignment.b, b_row),
            }
            evidence = [by_audit, by_prediction]
            if alignment.a == target:
                by_adjacent_row = {
                    "A": _describe_adjacent_duplicate(a, alignment.a, a_row, disputed_a_rows),
                    "B": _describe_adjacent_duplicate(b, alignment.b, b_row, disputed_b_rows),
                }
                evidence.append(by_adjacent_row)
            suspected_sources[index], reasons[index] = _select_attribution(evidence)
    return cells.assign(suspected_source=suspected_sources, reason=reasons)
