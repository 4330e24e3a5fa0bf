"""Notes on the data and the predictions that affect how the scores must be read."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from frpcurate.config.schema import Schema
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.modeling.dataset import Dataset, compute_positive_log, get_display_unit
from frpcurate.modeling.evaluation.cases import EvaluationFold
from frpcurate.modeling.possible_range import get_scored_predictions
from frpcurate.modeling.selection import DataSelection
from frpcurate.modeling.splits import can_tune_by_study

# A negative R2 is attributed to outliers if they are at most this fraction of the rows,
MAX_OUTLIER_FRACTION = 0.03
# and account for more than this fraction of the squared error.
MIN_OUTLIER_LOSS_FRACTION = 0.5
# An equation whose median prediction is off by more than this factor probably has the wrong unit.
MAX_PLAUSIBLE_BIAS_FACTOR = 30


def describe_unused_data(
    sources: Sequence[CertifiedData],
    datasets: Sequence[Dataset],
    empty_inputs: Sequence[str],
    selection: DataSelection,
) -> Iterator[str]:
    """Yield a note for each kind of input or row of `sources` that no model learns from."""
    if empty_inputs:
        subject = "one source has" if len(datasets) > 1 else "the data has"
        yield f"No model uses {', '.join(empty_inputs)}, because {subject} no values there."
    for source, dataset in zip(sources, datasets, strict=True):
        target = dataset.schema.target
        selected_count = int(selection.select_rows(source).sum())
        if selection.where:
            counts = f"{selected_count:,} of the {len(source):,} rows of {dataset.name}"
            yield f"{counts} meet `{selection.where}`. No others are used."
        if constant_inputs := [name for name, count in dataset.inputs.nunique().items() if count == 1]:
            yield f"In {dataset.name}, no model can use these constant inputs: {', '.join(constant_inputs)}."
        if unmeasured_count := selected_count - len(dataset):
            yield (
                f"{dataset.name} has no {target} in {unmeasured_count} rows. "
                "They are neither fitted nor scored."
            )
        if nonpositive_count := len(dataset) - len(dataset.select_fittable_rows()):
            yield (
                f"{dataset.name} has a {target} of zero or less in {nonpositive_count} rows, which has no "
                "logarithm. No model is trained on them. They are predicted, and count in every score but "
                "the logged ones and the ratios. To train on them, set `transform: none` in the schema."
            )


def describe_tuning_fallback(folds: Sequence[EvaluationFold]) -> Iterator[str]:
    """Yield a note if some of `folds` are tuned by replicate set, for lack of studies."""
    fallback_count = sum(not can_tune_by_study(fold.select_training_dataset()) for fold in folds)
    if fallback_count:
        yield (
            f"{fallback_count} of {len(folds)} training sets hold too few studies to tune by study. "
            "Their inner folds keep each set of replicates whole instead."
        )


def describe_impossible_predictions(rows_by_learner: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Yield a note for each learner that gave values outside the schema's possible range."""
    for name, rows in rows_by_learner.items():
        withheld = rows.dropna(subset="impossible_value")
        if len(withheld):
            first = withheld.iloc[0]
            yield (
                f"{name} gives an impossible value for {len(withheld):,} of {len(rows):,} rows, such as "
                f"{first['impossible_value']:.4g} for {first['source']}, row {first['row']}. Those rows have "
                "no prediction, but their errors count in the scores."
            )


def describe_implausible_bias(
    name: str, predicted: ArrayLike, measured: ArrayLike, schema: Schema
) -> Iterator[str]:
    """Yield a note if the equation `name` has `predicted` values of another magnitude than the `measured`."""
    log_ratios = compute_positive_log(np.asarray(predicted)) - compute_positive_log(np.asarray(measured))
    factor = math.exp(pd.Series(log_ratios).median())
    if max(factor, 1 / factor) > MAX_PLAUSIBLE_BIAS_FACTOR:
        unit = get_display_unit(schema, schema.target) or "the target's unit"
        yield f"{name} typically gives {factor:.3g} times the test. Check that its result is in {unit}."


def describe_dominant_outliers(rows_by_learner: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """Yield a note for each learner whose R2 is negative because of a few predictions alone."""
    for name, held_out in rows_by_learner.items():
        rows = held_out.assign(predicted=get_scored_predictions(held_out))
        rows["loss"] = (rows["predicted"] - rows["measured"]) ** 2
        rows = rows.dropna(subset="loss").sort_values("loss", ascending=False)
        outlier_count = _count_rows_to_positive_r2(rows)
        if not 0 < outlier_count <= max(1, MAX_OUTLIER_FRACTION * len(rows)):
            continue
        outliers = rows.head(outlier_count)
        loss_fraction = outliers["loss"].sum() / rows["loss"].sum()
        if loss_fraction > MIN_OUTLIER_LOSS_FRACTION:
            worst = rows.iloc[0]
            yield (
                f"The R2 of {name} is negative because of {outlier_count} of its {len(rows):,} predictions "
                f"({outliers['outside'].sum()} outside the training range), with {loss_fraction:.0%} of its "
                f"squared error. The worst is {worst['predicted']:.4g} where {worst['measured']:.4g} was "
                f"measured ({worst['source']}, row {worst['row']}). If that row is right, {name} is unsafe "
                "for such specimens."
            )


def _count_rows_to_positive_r2(rows: pd.DataFrame) -> int:
    """Return how many leading `rows` must be dropped for a positive R2, or zero if no number suffices."""
    trailing = rows[::-1]
    is_positive = trailing["loss"].expanding().mean() < trailing["measured"].expanding().var(ddof=0)
    return int(is_positive.to_numpy()[::-1].argmax()) if is_positive.any() else 0
