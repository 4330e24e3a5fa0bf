"""Training of the recommended learner."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.threads import limit_to_one_thread
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.intervals.bounds import IntervalCalibration, create_calibration_folds, get_cv_groups
from frpcurate.modeling.intervals.box_cox import BoxCoxTransform
from frpcurate.modeling.intervals.coordinates import FeatureSpace
from frpcurate.modeling.intervals.scatter import iter_batches, split_indices_by_group
from frpcurate.modeling.learner import TuningMethod
from frpcurate.modeling.learners.recommended.feature_range import FeatureRange
from frpcurate.modeling.learners.recommended.forest import CrossFittedForest
from frpcurate.modeling.learners.recommended.kernel import CompositeKernel, StudyBatch
from frpcurate.modeling.learners.recommended.model import Ensemble, ResponseTransform, combine_predictions
from frpcurate.modeling.learners.recommended.process import MAX_BATCH_ROWS, SparseGaussianProcess

FOLD_COUNT = 10
# Limits on the rows from which the kernel's hyperparameters are estimated.
MAX_TUNING_BATCHES = 4
MAX_TUNING_ROWS_PER_STUDY = 100
# The normal prior of the forest's weight. Its mean exceeds 0.5 because out-of-fold errors are biased in
# favor of the process: its hyperparameters were fitted to all folds, and each row gets a tenth of the trees.
FOREST_WEIGHT_PRIOR_MEAN = 0.7
FOREST_WEIGHT_PRIOR_STD = 0.15


@dataclass(frozen=True)
class RecommendedLearner:
    """Fits a Gaussian process with study effects, and extra trees to the response without those effects."""

    name: str = "recommended"

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> Ensemble:
        """Fit and calibrate the ensemble. `tuning` is ignored: the hyperparameters are MAP estimates."""
        with limit_to_one_thread():
            folds = [test for _, test in create_calibration_folds(dataset, FOLD_COUNT, seed)]
            group = get_cv_groups(dataset)
            feature_space = FeatureSpace.fit(dataset)
            x, target_scale = feature_space.transform(dataset)
            response_transform, kernel = _select_transform_and_kernel(dataset, x, target_scale, seed)
            y = response_transform.transform(dataset.target / target_scale)

            process, process_predictions, adjusted_y = SparseGaussianProcess.fit(
                kernel, x, y, group, folds, seed
            )
            sample_weight = 1 / np.bincount(group)[group]  # all studies have the same total weight
            forest, forest_predictions = CrossFittedForest.fit(x, adjusted_y, sample_weight, folds, seed)

            process_mean, relative_std = process_predictions.T
            forest_weight = _estimate_forest_weight(y, process_mean, forest_predictions, group)
            predicted = combine_predictions(
                process_mean, forest_predictions, forest_weight, response_transform, target_scale
            )
            out_of_fold = np.column_stack([predicted, relative_std])
            for test in folds:
                fold_range = FeatureRange.fit(np.delete(x, test, axis=0))
                out_of_fold[test, 1] *= fold_range.compute_std_factor(x[test])
            calibration = IntervalCalibration.fit(dataset, target_scale, out_of_fold)
        return Ensemble(
            feature_space,
            response_transform,
            process,
            forest,
            forest_weight,
            calibration,
            FeatureRange.fit(x),
        )

    def load(self, directory: Path) -> Ensemble:
        """Load the model in `directory`."""
        return Ensemble.load(directory)


def _select_transform_and_kernel(
    dataset: Dataset, x: FloatArray, target_scale: FloatArray, seed: int
) -> tuple[ResponseTransform, CompositeKernel]:
    """Return the best Box-Cox power with its kernel, stopping once the posterior density falls."""
    group = get_cv_groups(dataset)
    batches = _sample_tuning_batches(group, seed)
    tuning_rows = np.concatenate(batches)
    measured = dataset.target / target_scale
    accepted: list[tuple[ResponseTransform, CompositeKernel]] = []
    best_loss = np.inf
    log_params = None
    for box_cox in BoxCoxTransform.create_candidates(dataset, target_scale):
        mean, std = compute_mean_and_std(box_cox.transform(measured))
        response_transform = ResponseTransform(box_cox, mean, std)
        y = response_transform.transform(measured)
        study_batches = [StudyBatch.from_rows(x[rows], y[rows], group[rows]) for rows in batches]
        # Standardized responses differ little between powers, so each search starts from the last optimum.
        log_params, loss = CompositeKernel.estimate_log_params(study_batches, log_params)
        # The Jacobian makes the densities under different transforms comparable.
        log_jacobian = box_cox.compute_log_jacobian(measured[tuning_rows])
        loss += float(np.sum(np.log(std) - log_jacobian))
        if accepted and loss >= best_loss:
            break
        best_loss = loss
        accepted.append((response_transform, CompositeKernel.from_log_params(log_params)))
    return accepted[-1]


def _sample_tuning_batches(group: IndexArray, seed: int) -> list[IndexArray]:
    """Return at most `MAX_TUNING_BATCHES` batches of row indices, from the studies in random order."""
    rng = np.random.default_rng(seed)
    studies = [rng.permutation(rows)[:MAX_TUNING_ROWS_PER_STUDY] for rows in split_indices_by_group(group)]
    shuffled_studies = [studies[index] for index in rng.permutation(len(studies))]
    return list(islice(iter_batches(shuffled_studies, MAX_BATCH_ROWS), MAX_TUNING_BATCHES))


def _estimate_forest_weight(
    y: FloatArray, process_predictions: FloatArray, forest_predictions: FloatArray, group: IndexArray
) -> float:
    """Return the least-squares weight of the forest, shrunk to its prior by its cluster-robust variance."""
    residuals = y - process_predictions
    difference = forest_predictions - process_predictions
    sum_of_squares = float(difference @ difference) or 1.0
    estimate = residuals @ difference / sum_of_squares
    study_scores = np.bincount(group, (residuals - estimate * difference) * difference)
    variance = np.sum(study_scores**2) / sum_of_squares**2
    prior_variance = FOREST_WEIGHT_PRIOR_STD**2
    update = (estimate - FOREST_WEIGHT_PRIOR_MEAN) * prior_variance / (prior_variance + variance)
    return float(np.clip(FOREST_WEIGHT_PRIOR_MEAN + update, 0, 1))
