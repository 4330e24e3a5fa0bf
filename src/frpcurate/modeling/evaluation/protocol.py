"""The options of an evaluation, validated before any fit starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self, cast

from frpcurate.config.schema import Schema
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.core.seeds import validate_seed
from frpcurate.modeling.evaluation.cases import REGIMES, TWO_SOURCE_REGIMES
from frpcurate.modeling.learner import Learner, TuningMethod
from frpcurate.modeling.learners import LEARNERS, create_learner

type LearnerSelection = str | Sequence[object] | Mapping[str, object] | object

# Each tuning method defaults to a linear baseline, and to the learners that it tunes in docs/references.md.
DEFAULT_LEARNERS = frozendict(
    grid=("power-law", "ridge", "svr", "mlp", "forest", "xgboost", "xgboost-monotone"),
    bayes=("power-law", "svr", "gp", "tree", "xgboost"),
)
# The default learner of `fit`. It is evaluated by default, since its accuracy matters most to a user.
DEFAULT_FIT_LEARNER = "recommended"
# The learner whose SHAP values give the feature importance.
IMPORTANCE_LEARNER = "xgboost"
DEFAULT_REGIMES = ("random", "grouped")
DEFAULT_REPEAT_COUNT = 10
MIN_FOLD_COUNT = 2
MIN_REPEAT_COUNT = 1
# An evaluation takes one source, or this many for the two-source regimes.
MAX_SOURCE_COUNT = 2


@dataclass(frozen=True, eq=False)
class EvaluationProtocol:
    """The learners, regimes and settings of one evaluation."""

    learners: Mapping[str, Learner]
    custom_learner_names: tuple[str, ...]
    """The names of the user's own estimators."""
    equation_names: tuple[str, ...]
    """The names of the learners that are design equations, built in or the user's own."""
    regimes: tuple[str, ...]
    has_explicit_regimes: bool
    """Whether the user named the regimes, so that one that cannot run is an error."""
    tuning: TuningMethod
    folds: int
    repeats: int
    seed: int

    @property
    def fitted_learner_names(self) -> list[str]:
        """The names of the learners that are not design equations."""
        return [name for name in self.learners if name not in self.equation_names]

    @classmethod
    def from_options(
        cls,
        schema: Schema,
        source_count: int,
        *,
        learners: LearnerSelection | None,
        extra_equation_names: Sequence[str] = (),
        regimes: str | Sequence[str] | None,
        tuning: str,
        folds: int,
        repeats: int,
        seed: int,
    ) -> Self:
        """Validate the arguments of `evaluate`, and fill in the defaults for `schema` and `source_count`.

        `extra_equation_names` are equations of `schema` that are scored even if `learners` omits them.
        """
        if tuning not in DEFAULT_LEARNERS:
            raise FrpcurateError(
                f"There is no tuning {tuning!r}. {suggest_choices(tuning, DEFAULT_LEARNERS)}"
            )
        _validate_count("folds", folds, MIN_FOLD_COUNT)
        _validate_count("repeats", repeats, MIN_REPEAT_COUNT)
        validate_seed(seed)
        if learners is None:
            learners = (*DEFAULT_LEARNERS[tuning], DEFAULT_FIT_LEARNER, *schema.model.equations)
        learner_by_name, custom_learner_names = _resolve_learners(learners, schema)
        for name in extra_equation_names:
            learner_by_name[name] = create_learner(name, schema=schema)
        if not learner_by_name:
            raise FrpcurateError(
                f"No learner is named. {suggest_choices('', LEARNERS, max_listed=len(LEARNERS))}"
            )
        return cls(
            learners=learner_by_name,
            custom_learner_names=custom_learner_names,
            equation_names=tuple(name for name in learner_by_name if name in schema.model.equations),
            regimes=_resolve_regimes(regimes, source_count),
            has_explicit_regimes=regimes is not None,
            tuning=cast(TuningMethod, tuning),
            folds=int(folds),
            repeats=int(repeats),
            seed=int(seed),
        )


def _validate_count(option: str, count: object, minimum: int) -> None:
    """Raise an error that names `option` unless `count` is an integer of at least `minimum`."""
    if not isinstance(count, Integral) or int(count) < minimum:
        raise FrpcurateError(f"--{option} is {count!r}. Give an integer of at least {minimum}.")


def _split_selection(selection: object) -> list[object]:
    """Return the items of `selection`: comma-separated text, a list or tuple, or one object."""
    if isinstance(selection, str):
        return [name.strip() for name in selection.split(",") if name.strip()]
    return list(selection) if isinstance(selection, list | tuple) else [selection]


def _resolve_learners(
    selection: LearnerSelection, schema: Schema
) -> tuple[dict[str, Learner], tuple[str, ...]]:
    """Return the learners in `selection` by name, and the names of those that are the user's estimators."""
    if isinstance(selection, Mapping):
        requests = list(selection.items())
    else:
        requests = [(None, requested) for requested in _split_selection(selection)]
    learners: dict[str, Learner] = {}
    custom_names = []
    for name, requested in requests:
        learner = create_learner(requested, name, schema)
        if not isinstance(requested, str):
            if learner.name in {*learners, *LEARNERS, *schema.model.equations}:
                raise FrpcurateError(
                    f"The name {learner.name!r} is taken. Give each estimator a name of its own, "
                    "as in learners={'shallow': first, 'deep': second}."
                )
            custom_names.append(learner.name)
        learners[learner.name] = learner
    return learners, tuple(custom_names)


def _resolve_regimes(selection: str | Sequence[str] | None, source_count: int) -> tuple[str, ...]:
    """Return the regimes in `selection` in their standard order, or the defaults for `source_count`."""
    has_two_sources = source_count == MAX_SOURCE_COUNT
    if selection is None:
        return (*DEFAULT_REGIMES, *TWO_SOURCE_REGIMES) if has_two_sources else DEFAULT_REGIMES
    names = [str(name).casefold() for name in _split_selection(selection)] or [""]
    for name in names:
        if name not in REGIMES:
            raise FrpcurateError(f"There is no regime {name!r}. {suggest_choices(name, REGIMES)}")
        if name in TWO_SOURCE_REGIMES and not has_two_sources:
            raise FrpcurateError(f"The regime `{name}` needs two sources. Give a second certified directory.")
    return tuple(name for name in REGIMES if name in names)
