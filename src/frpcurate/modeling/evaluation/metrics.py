"""Scores of held-out predictions, each with a bootstrap confidence interval."""

import numpy as np
import pandas as pd

from frpcurate.config.model_options import ModelOptions
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.modeling.dataset import compute_positive_log
from frpcurate.modeling.evaluation.bootstrap import ClusterBootstrap, select_clusters
from frpcurate.modeling.possible_range import get_impossible_values, get_scored_predictions

# The interval score of a 90% interval adds 2 / 0.1 times the distance by which a test falls outside it.
INTERVAL_MISS_PENALTY = 20
# A variance below this fraction of the mean square is floating-point error, so the values are constant.
MIN_RELATIVE_VARIANCE = 1e-12
# A prediction of zero or less has no logarithm. In the logged scores it counts as this fraction of the test.
ZERO_PREDICTION_RATIO = 0.01
# The level of the lower fractile of test over predicted.
FRACTILE_LEVEL = 0.05
# The scores that are proportions of the rows.
PROPORTION_SCORES = (
    "unconservative",
    "beyond_tolerance",
    "outside",
    "coverage_90",
    "coverage_95",
    "below_characteristic",
)


def get_ranking_metric(options: ModelOptions) -> str:
    """Return the name of the score that ranks learners: the RMSE on the scale that `options` fits on."""
    return "log_rmse" if options.transform == "log" else "rmse"


def compute_log_errors(predicted: FloatArray, measured: FloatArray) -> FloatArray:
    """Return ln(`predicted` / `measured`): NaN unless `measured` is positive, and finite for a zero."""
    floored = np.where(predicted <= 0, ZERO_PREDICTION_RATIO * measured, predicted)
    return compute_positive_log(floored) - compute_positive_log(measured)


def select_row_clusters(rows: pd.DataFrame) -> tuple[IndexArray, str]:
    """Return the bootstrap cluster of each of the held-out `rows`, and the kind of those clusters."""
    return select_clusters(rows["group"].to_numpy(), rows["replicate"].to_numpy())


def compute_scores(
    rows: pd.DataFrame, options: ModelOptions, seed: int, *, with_medians: bool = True
) -> dict[str, object]:
    """Return the row counts, scores and confidence intervals of one learner's held-out `rows`.

    `with_medians` adds `width`, `ratio_median` and `test_ratio_fractile`, which take the longest to resample.
    """
    clusters, cluster_kind = select_row_clusters(rows)
    bootstrap = ClusterBootstrap.from_clusters(clusters, seed)
    measured = rows["measured"].to_numpy()
    predicted = get_scored_predictions(rows)
    ratio = _compute_ratio(measured, predicted, options)
    resampled_scores = resample_mean_scores(rows, clusters, bootstrap, options)
    if with_medians:
        lower = _convert_to_fitted_scale(rows["lower"].to_numpy(), options)
        upper = _convert_to_fitted_scale(rows["upper"].to_numpy(), options)
        width = bootstrap.compute_medians(upper - lower, clusters)
        resampled_scores["width"] = np.exp(width) if options.transform == "log" else width
        resampled_scores["ratio_median"] = bootstrap.compute_medians(ratio, clusters)
        # A prediction of zero or less is conservative by an infinite factor.
        test_ratio = np.where(ratio <= 0, np.inf, _invert_positive(ratio))
        resampled_scores["test_ratio_fractile"] = bootstrap.compute_quantiles(
            test_ratio, clusters, FRACTILE_LEVEL
        )

    record: dict[str, object] = {
        "n": len(rows),
        "groups": len(np.unique(rows["group"].to_numpy())),
        "n_unpredicted": int(np.isnan(predicted).sum()),
        "n_impossible": int((~np.isnan(get_impossible_values(rows))).sum()),
        "n_zero": int((predicted <= 0).sum()),
        "n_log": int(np.isfinite(compute_log_errors(predicted, measured)).sum()),
        "n_ratio": int((~np.isnan(ratio)).sum()),
        "resampled": cluster_kind,
    }
    for name, values in resampled_scores.items():
        estimate = bootstrap.estimate_interval(values)
        if name in PROPORTION_SCORES:
            estimate = bootstrap.widen_degenerate_proportion(estimate)
        record |= estimate.to_record(name)
    return record


@np.errstate(divide="ignore", invalid="ignore")
def resample_mean_scores(
    rows: pd.DataFrame, clusters: IndexArray, bootstrap: ClusterBootstrap, options: ModelOptions
) -> dict[str, FloatArray]:
    """Return each score of `rows` that is a function of means, for the data and for every resample."""
    error_terms = _compute_error_terms(rows, options)
    interval_terms = _compute_interval_terms(rows, options)
    means = bootstrap.compute_means(error_terms | interval_terms, clusters)

    def compute_variance(name: str) -> FloatArray:
        mean_square = means[f"{name}_squared"]
        variance = mean_square - means[name] ** 2
        return np.where(variance > MIN_RELATIVE_VARIANCE * mean_square, variance, np.nan)

    def compute_coefficient_of_variation(name: str) -> FloatArray:
        count = np.count_nonzero(~np.isnan(error_terms[name]))
        biased_variance = np.maximum(means[f"{name}_squared"] - means[name] ** 2, 0)
        return np.asarray(np.sqrt(biased_variance * count / (count - 1 or np.nan)) / means[name])

    measured_variance = compute_variance("centered_measured")
    predicted_variance = compute_variance("centered_predicted")
    covariance = means["centered_product"] - means["centered_predicted"] * means["centered_measured"]
    rmse = np.sqrt(means["mse"])
    scores = {
        "r2": 1 - means["mse"] / measured_variance,
        "log_r2": 1 - means["log_mse"] / compute_variance("centered_log_measured"),
        "rmse": rmse,
        "log_rmse": np.sqrt(means["log_mse"]),
        "squared_correlation": covariance**2 / (measured_variance * predicted_variance),
        "wape": means["mae"] / means["absolute_measured"],
        "scatter_index": rmse / means["measured"],
        "ratio_mean": means["ratio"],
        "ratio_cov": compute_coefficient_of_variation("ratio"),
        "test_ratio_mean": means["test_ratio"],
        "test_ratio_cov": compute_coefficient_of_variation("test_ratio"),
    }
    plain_means = ("mse", "mae", "bias", "unconservative", "beyond_tolerance", "outside", *interval_terms)
    return scores | {name: means[name] for name in plain_means}


def _compute_error_terms(rows: pd.DataFrame, options: ModelOptions) -> dict[str, FloatArray]:
    """Return the per-row terms whose means give the scores of the point predictions."""
    predicted = get_scored_predictions(rows)
    measured = np.where(np.isnan(predicted), np.nan, rows["measured"].to_numpy())
    error = predicted - measured
    log_measured = compute_positive_log(measured)
    log_error = compute_log_errors(predicted, measured)
    ratio = _compute_ratio(measured, predicted, options)
    centered_measured = _subtract_median(measured)
    centered_predicted = _subtract_median(predicted)
    centered_log_measured = _subtract_median(np.where(np.isnan(log_error), np.nan, log_measured))
    if options.tolerance is None:
        beyond_tolerance = np.full(len(rows), np.nan)
    else:
        beyond_tolerance = _create_indicator(np.abs(error) > options.tolerance, error)
    return {
        "measured": measured,
        "absolute_measured": np.abs(measured),
        "centered_measured": centered_measured,
        "centered_measured_squared": centered_measured**2,
        "centered_predicted": centered_predicted,
        "centered_predicted_squared": centered_predicted**2,
        "centered_product": centered_predicted * centered_measured,
        "centered_log_measured": centered_log_measured,
        "centered_log_measured_squared": centered_log_measured**2,
        "mse": error**2,
        "mae": np.abs(error),
        "bias": error,
        "log_mse": log_error**2,
        "ratio": ratio,
        "ratio_squared": ratio**2,
        "test_ratio": _invert_positive(ratio),
        "test_ratio_squared": _invert_positive(ratio) ** 2,
        "unconservative": _create_indicator(ratio > 1, ratio),
        "beyond_tolerance": beyond_tolerance,
        "outside": rows["outside"].to_numpy(float),
    }


def _compute_interval_terms(rows: pd.DataFrame, options: ModelOptions) -> dict[str, FloatArray]:
    """Return the per-row terms whose means are the scores of the prediction intervals."""
    measured = rows["measured"].to_numpy()
    lower = rows["lower"].to_numpy()
    upper = rows["upper"].to_numpy()
    # A row whose prediction is withheld has no bounds, and counts as not covered.
    is_withheld = ~np.isnan(get_impossible_values(rows)) & ~np.isnan(lower).all()

    def compute_coverage(low: FloatArray, high: FloatArray) -> FloatArray:
        return np.where(is_withheld, 0, _create_indicator((low <= measured) & (measured <= high), low))

    response = _convert_to_fitted_scale(measured, options)
    response_lower = _convert_to_fitted_scale(lower, options)
    response_upper = _convert_to_fitted_scale(upper, options)
    miss_distance = np.maximum(response_lower - response, 0) + np.maximum(response - response_upper, 0)
    return {
        "coverage_90": compute_coverage(lower, upper),
        "coverage_95": compute_coverage(rows["lower_95"].to_numpy(), rows["upper_95"].to_numpy()),
        "below_characteristic": _create_indicator(measured < lower, lower),
        "interval_score": response_upper - response_lower + INTERVAL_MISS_PENALTY * miss_distance,
    }


def _compute_ratio(measured: FloatArray, predicted: FloatArray, options: ModelOptions) -> FloatArray:
    """Return `predicted` over `measured`, with NaN where `measured` is below `options.ratio_screen`."""
    return predicted / np.where((measured >= options.ratio_screen) & (measured > 0), measured, np.nan)


def _invert_positive(values: FloatArray) -> FloatArray:
    """Return the reciprocal of `values`, with NaN where a value is not positive."""
    return 1 / np.where(values > 0, values, np.nan)


def _convert_to_fitted_scale(values: FloatArray, options: ModelOptions) -> FloatArray:
    """Return `values` on the scale of `options.transform`."""
    return compute_positive_log(values) if options.transform == "log" else values


def _create_indicator(condition: BoolArray, operand: FloatArray) -> FloatArray:
    """Return `condition` as 0 or 1, with NaN where `operand` is NaN."""
    return np.where(np.isnan(operand), np.nan, condition)


def _subtract_median(values: FloatArray) -> FloatArray:
    """Center `values`, so that a variance from sums of squares keeps its precision."""
    present = values[~np.isnan(values)]
    return values - np.median(present) if len(present) else values
