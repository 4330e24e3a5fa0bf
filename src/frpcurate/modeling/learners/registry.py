"""The built-in learners by name."""

from collections.abc import Callable, Mapping
from functools import partial

from frpcurate.config.schema import Schema
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.equations import EQUATIONS
from frpcurate.modeling.learner import Learner
lazy from frpcurate.modeling.learners.boosting import XGBoostSpec
lazy from frpcurate.modeling.learners.equation import EquationLearner
lazy from frpcurate.modeling.learners.estimator import EstimatorLearner
lazy from frpcurate.modeling.learners.forests import DecisionTreeSpec, RandomForestSpec
lazy from frpcurate.modeling.learners.gaussian_process import GaussianProcessSpec
lazy from frpcurate.modeling.learners.hierarchical import HierarchicalLearner
lazy from frpcurate.modeling.learners.mlp import MlpSpec
lazy from frpcurate.modeling.learners.own_equation import OwnEquationLearner
lazy from frpcurate.modeling.learners.power_law import PowerLawLearner
lazy from frpcurate.modeling.learners.recommended.learner import RecommendedLearner
lazy from frpcurate.modeling.learners.ridge import RidgeSpec
lazy from frpcurate.modeling.learners.svr import SvrSpec
lazy from frpcurate.modeling.learners.tuned import TunedLearner

MAX_SUGGESTED_NAMES = 30
ESTIMATOR_METHODS = ("fit", "predict", "get_params")

# Each value is a factory, so that a run imports only the libraries of the learners that it uses.
LEARNERS: Mapping[str, Callable[[], Learner]] = frozendict(
    {
        "ridge": lambda: TunedLearner("ridge", RidgeSpec()),
        "svr": lambda: TunedLearner("svr", SvrSpec()),
        "mlp": lambda: TunedLearner("mlp", MlpSpec()),
        "forest": lambda: TunedLearner("forest", RandomForestSpec()),
        "xgboost": lambda: TunedLearner("xgboost", XGBoostSpec()),
        "xgboost-monotone": lambda: TunedLearner("xgboost-monotone", XGBoostSpec(), is_monotone=True),
        "gp": lambda: TunedLearner("gp", GaussianProcessSpec()),
        "tree": lambda: TunedLearner("tree", DecisionTreeSpec()),
        "hierarchical": lambda: HierarchicalLearner(),
        "recommended": lambda: RecommendedLearner(),
        "power-law": lambda: PowerLawLearner(),
        **{name: partial(lambda name: EquationLearner(name), name) for name in EQUATIONS},
    }
)


def create_learner(requested: object, name: str | None = None, schema: Schema | None = None) -> Learner:
    """Return the learner for `requested`: a name, or a scikit-learn regressor.

    A name is that of a built-in learner, or of an own equation in `schema`. `name` labels a regressor, and
    defaults to the name of its class.
    """
    if isinstance(requested, str):
        return _create_named_learner(requested, schema.model.own_equations if schema else {})
    if isinstance(requested, type):
        raise FrpcurateError(f"Pass an estimator, such as {requested.__name__}(), not its class.")
    if not all(hasattr(requested, method) for method in ESTIMATOR_METHODS):
        raise FrpcurateError(
            f"A learner is a name or a scikit-learn regressor, not a {type(requested).__name__}."
        )
    return EstimatorLearner(name or type(requested).__name__, requested)


def _create_named_learner(name: str, own_equations: Mapping[str, str]) -> Learner:
    """Return the built-in learner, or the one of `own_equations`, that `name` names in any letter case."""
    key = name.strip().casefold()
    matches = [own_name for own_name in own_equations if own_name.casefold() == key]
    if matches and key in LEARNERS:
        raise FrpcurateError(f"The equation {matches[0]!r} has the name of a built-in learner. Rename it.")
    if matches:
        own_name = name if name in matches else matches[0]
        return OwnEquationLearner(own_name, own_equations[own_name])
    if key not in LEARNERS:
        suggestion = suggest_choices(name, [*own_equations, *LEARNERS], max_listed=MAX_SUGGESTED_NAMES)
        raise FrpcurateError(f"There is no learner {name!r}. {suggestion}")
    return LEARNERS[key]()
