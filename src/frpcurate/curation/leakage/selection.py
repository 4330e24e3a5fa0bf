"""Robust forward selection of regressors, for many responses at once."""

import numpy as np

from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray

# Rows whose absolute residual exceeds this multiple of the median are left out of the next fit.
OUTLIER_RESIDUAL_FACTOR = 4.0
# A fit needs this many rows beyond `ROWS_PER_COEFFICIENT` for each of its coefficients.
MIN_SPARE_ROWS = 4
ROWS_PER_COEFFICIENT = 2
# Added to the diagonal of the normal equations, so that collinear regressors have a solution.
RIDGE_PENALTY = 1e-9
# A standardized regressor with less unexplained variance than this is collinear with those selected.
MIN_UNEXPLAINED_VARIANCE = 1e-6
# A value further than this many interdecile ranges outside the deciles is ignored as a gross error.
FENCE_WIDTH = 0.75
# Later regressors are dropped if the fit before them leaves at most this multiple of the final residual.
MAX_RESIDUAL_RATIO = 1.4
NOT_SELECTED = -1


def get_min_row_count(coefficient_count: int) -> int:
    """Return the number of rows that a fit with `coefficient_count` coefficients needs."""
    return ROWS_PER_COEFFICIENT * coefficient_count + MIN_SPARE_ROWS


@np.errstate(over="ignore", invalid="ignore")
def select_regressors(
    responses: FloatArray, regressors: FloatArray, step_count: int, *, is_allowed: BoolArray | None = None
) -> tuple[IndexArray, FloatArray]:
    """Select up to `step_count` rows of `regressors` for each row of `responses`.

    Both arrays have one column per specimen, and NaN for missing values. Return the selected indices,
    padded with `NOT_SELECTED`, and the median absolute residual of each response's best fit.
    `is_allowed` has a row for each response, and restricts the regressors that it may select.
    """
    is_present = _find_plausible_values(regressors)
    standardized = _impute_rows(_standardize_rows(regressors, is_present), is_present)
    # The extra row of zeros is the one that `NOT_SELECTED` indexes.
    standardized = np.vstack([standardized, np.zeros(regressors.shape[1])])
    is_present = np.vstack([is_present, np.ones(regressors.shape[1], bool)])
    is_usable = _find_plausible_values(responses)
    responses = np.where(is_usable, responses, 0.0)
    weights = is_usable.astype(float)
    design = np.ones((len(responses), 1, responses.shape[1]))
    selected = np.full((len(responses), step_count), NOT_SELECTED, np.intp)
    residuals = _compute_residuals(design, responses, weights)
    median_errors = np.empty(selected.shape)
    for step in range(step_count):
        gain = _compute_gain(design, residuals, weights, standardized)
        remaining_row_count = is_usable.astype(float) @ is_present.T
        gain[remaining_row_count < get_min_row_count(step + 2)] = 0
        if is_allowed is not None:
            gain[:, :-1] *= is_allowed
        selected[:, step] = np.where(gain.max(axis=1) > 0, gain.argmax(axis=1), NOT_SELECTED)

        design = np.concatenate([design, standardized[selected[:, step], None]], axis=1)
        is_usable &= is_present[selected[:, step]]
        errors = np.abs(_compute_residuals(design, responses, weights * is_usable))
        is_inlier = errors <= OUTLIER_RESIDUAL_FACTOR * _compute_row_medians(errors, is_usable)[:, None]
        weights = (is_usable & is_inlier).astype(float)
        residuals = _compute_residuals(design, responses, weights)
        median_errors[:, step] = _compute_row_medians(np.abs(residuals), is_usable)

    min_error = median_errors.min(axis=1)
    last_step = (median_errors <= MAX_RESIDUAL_RATIO * min_error[:, None]).argmax(axis=1)
    selected[np.arange(step_count) > last_step[:, None]] = NOT_SELECTED
    return selected, min_error


def _find_plausible_values(values: FloatArray) -> BoolArray:
    """Return a mask of the entries of `values` that are finite, and within the fences of their row."""
    ordered = np.sort(values, axis=1)
    last_index = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True) - 1, 0)
    low = np.take_along_axis(ordered, last_index // 10, axis=1)
    high = np.take_along_axis(ordered, last_index - last_index // 10, axis=1)
    margin = np.where(high > low, FENCE_WIDTH * (high - low), np.inf)
    is_plausible: BoolArray = (values >= low - margin) & (values <= high + margin)
    return is_plausible


def _impute_rows(standardized: FloatArray, is_present: BoolArray) -> FloatArray:
    """Fill each missing value from the most correlated row, so that a regressor can displace its proxy."""
    squares = standardized**2 @ is_present.T
    correlation = standardized @ standardized.T / np.maximum(np.sqrt(squares * squares.T), 1)
    np.fill_diagonal(correlation, 0)
    nearest = np.abs(correlation).argmax(axis=1)
    slope = correlation[np.arange(len(nearest)), nearest]
    return np.where(is_present, standardized, slope[:, None] * standardized[nearest])


def _standardize_rows(values: FloatArray, is_present: BoolArray) -> FloatArray:
    """Scale each row of `values` to zero mean and unit variance, with zero for a missing value."""
    count = np.maximum(is_present.sum(axis=1, keepdims=True), 1)
    mean = np.where(is_present, values, 0).sum(axis=1, keepdims=True) / count
    centered = np.where(is_present, values - mean, 0)
    std = np.sqrt((centered**2).sum(axis=1, keepdims=True) / count)
    standardized: FloatArray = centered / np.where(std > 0, std, 1)
    return standardized


def _solve_normal_equations(design: FloatArray, weights: FloatArray, moments: FloatArray) -> FloatArray:
    """Return the weighted least-squares coefficients for the right-hand sides in `moments`."""
    gram = (design * weights[:, None]) @ design.mT + RIDGE_PENALTY * np.eye(design.shape[1])
    return np.asarray(np.linalg.solve(gram, moments), float)


def _compute_residuals(design: FloatArray, responses: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the residuals of each response's weighted least-squares fit on its own `design`."""
    coefficients = _solve_normal_equations(design, weights, design @ (responses * weights)[..., None])
    residuals: FloatArray = responses - (coefficients.mT @ design)[:, 0]
    return residuals


def _compute_gain(
    design: FloatArray, residuals: FloatArray, weights: FloatArray, regressors: FloatArray
) -> FloatArray:
    """Return the reduction in squared error from adding each regressor to each response's `design`."""
    weighted_design = (design * weights[:, None]).reshape(-1, design.shape[2])
    moments = (weighted_design @ regressors.T).reshape(*design.shape[:2], -1)
    explained = (moments * _solve_normal_equations(design, weights, moments)).sum(axis=1)
    unexplained = weights @ (regressors**2).T - explained
    is_collinear = unexplained <= MIN_UNEXPLAINED_VARIANCE * weights.sum(axis=1, keepdims=True)
    covariance = (residuals * weights) @ regressors.T
    gain: FloatArray = covariance**2 / np.where(is_collinear, np.inf, unexplained)
    return gain


def _compute_row_medians(values: FloatArray, mask: BoolArray) -> FloatArray:
    """Return the median of each row of `values` where `mask` is true, or infinity for an empty row."""
    ordered = np.sort(np.where(mask, values, np.inf), axis=1)
    return ordered[np.arange(len(values)), mask.sum(axis=1) // 2]
