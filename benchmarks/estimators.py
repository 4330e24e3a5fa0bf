"""The CPU time of `forest` and `mlp`, tuning included, against the same learners on scikit-learn's classes.

Both sides use the same search, folds and seeds, and give the same predictions. scikit-learn's side shares
work between tree counts with `warm_start`, and between epoch counts with `partial_fit`.

    python -m benchmarks.estimators [grid|bayes]
"""

import sys
import time

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor

from benchmarks.grid_search import load_beams
from frpcurate.modeling.encoding import compute_mean_and_std
from frpcurate.modeling.learners import create_learner
from frpcurate.modeling.learners.forests import RandomForestSpec
from frpcurate.modeling.learners.mlp import LEARNING_RATE, MlpPredictor, MlpSpec
from frpcurate.modeling.learners.tree_ensemble import TreeEnsemble
from frpcurate.modeling.learners.tuned import TunedLearner


class SklearnForestSpec(RandomForestSpec):
    """`forest` on `RandomForestRegressor`."""

    def fit(self, training, params):
        forest = RandomForestRegressor(random_state=training.seed, **params)
        return TreeEnsemble.from_sklearn(forest.fit(training.x, training.y).estimators_)

    def predict_staged(self, training, x_validation, params, values):
        forest = RandomForestRegressor(random_state=training.seed, warm_start=True, **params)
        x_float32 = x_validation.astype(np.float32)
        prediction_sum = np.zeros(len(x_validation))
        previous_count = 0
        for tree_count in values:
            forest.set_params(n_estimators=tree_count).fit(training.x, training.y)
            for tree in forest.estimators_[previous_count:]:
                prediction_sum += tree.predict(x_float32, check_input=False)
            previous_count = tree_count
            yield prediction_sum / tree_count


class SklearnMlpSpec(MlpSpec):
    """`mlp` on `MLPRegressor`."""

    def fit(self, training, params):
        return next(iter_sklearn_networks(training, params, [params["epochs"]]))

    def predict_staged(self, training, x_validation, params, values):
        for predictor in iter_sklearn_networks(training, params, values):
            yield predictor.predict(x_validation)


def iter_sklearn_networks(training, params, epoch_counts):
    """Train one `MLPRegressor`, and yield its weights at each of the ascending `epoch_counts`."""
    y_mean, y_std = compute_mean_and_std(training.y)
    y = (training.y - y_mean) / y_std
    network = MLPRegressor(
        hidden_layer_sizes=(params["width"], params["width"] // 2),
        alpha=params["alpha"],
        learning_rate_init=LEARNING_RATE,
        batch_size=len(y),
        shuffle=False,
        random_state=training.seed,
    )
    for epoch in range(1, epoch_counts[-1] + 1):
        network.partial_fit(training.x, y)
        if epoch in epoch_counts:
            layers = [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]
            layers[-1] *= y_std
            layers[-1][-1] += y_mean
            yield MlpPredictor(*layers)


def measure_fit(learner, dataset, tuning):
    """Return the CPU seconds of one tuned fit to `dataset`, and its log predictions."""
    start = time.process_time()
    model = learner.fit(dataset, tuning=tuning)
    return time.process_time() - start, np.log(model.predict(dataset))


def main():
    tuning = sys.argv[1] if len(sys.argv) > 1 else "grid"
    dataset = load_beams().select_fittable_rows()
    create_learner("ridge").fit(dataset, tuning=tuning)  # imports the search's libraries
    print(f"{len(dataset)} beams, {tuning} tuning, CPU seconds\n")
    print("| Learner | frpcurate | scikit-learn | Ratio | Max log difference |")
    print("|---|---|---|---|---|")
    for name, peer_spec in {"forest": SklearnForestSpec(), "mlp": SklearnMlpSpec()}.items():
        seconds, predictions = measure_fit(create_learner(name), dataset, tuning)
        peer_seconds, peer_predictions = measure_fit(TunedLearner(name, peer_spec), dataset, tuning)
        ratio = peer_seconds / seconds
        difference = np.abs(predictions - peer_predictions).max()
        print(f"| {name} | {seconds:.1f} | {peer_seconds:.1f} | {ratio:.1f} | {difference:.0e} |")


if __name__ == "__main__":
    main()
