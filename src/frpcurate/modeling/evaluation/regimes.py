"""The folds of each validation regime."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.evaluation.cases import BEFORE_TEST, EvaluationCase, EvaluationFold
from frpcurate.modeling.evaluation.protocol import EvaluationProtocol
from frpcurate.modeling.evaluation.sources import PooledSources
from frpcurate.modeling.splits import MIN_SPLIT_GROUPS, GroupedFolds, GroupedHoldout

# Tuning needs at least this many distinct specimens in a training set.
MIN_TRAINING_SPECIMENS = 4
K_FOLD_REGIMES = frozenset({"random", "grouped", "pooled"})
# These variants are not repeated without the inputs that are measured with the result.
VARIANTS_WITHOUT_BEFORE_TEST = frozenset({"pooled-naive", "holdout-training"})


@dataclass(frozen=True)
class FoldPlan:
    """The folds to fit, and a note for each regime that was skipped or has fewer folds than requested."""

    folds: tuple[EvaluationFold, ...]
    notes: tuple[str, ...]


class _InfeasibleRegimeError(Exception):
    """The data is insufficient for a regime. The message says why."""


def plan_folds(
    datasets: Sequence[Dataset], pooled: PooledSources | None, protocol: EvaluationProtocol
) -> FoldPlan:
    """Return the folds of the regimes of `protocol`, then the same folds with before-test inputs only.

    A default regime that the data cannot support is skipped with a note. A requested one is an error.
    """
    folds: list[EvaluationFold] = []
    skip_reasons = []
    fold_count_notes = []
    for generator in _list_fold_generators(datasets, pooled, protocol):
        try:
            regime_folds = [_validate_training_size(fold) for fold in generator]
        except _InfeasibleRegimeError as error:
            skip_reasons.append(str(error))
            continue
        folds += regime_folds
        case = regime_folds[0].first_case
        fold_count = sum(case in fold.test_rows for fold in regime_folds)
        if case.regime in K_FOLD_REGIMES and fold_count < protocol.folds:
            fold_count_notes.append(
                f"`{case.regime}` on {case.data} has {fold_count} folds, not {protocol.folds}: one per group."
            )
    _require_regimes(folds, protocol, skip_reasons)
    folds = _merge_identical_fits(folds)
    return FoldPlan((*folds, *_generate_before_test_folds(folds)), (*skip_reasons, *fold_count_notes))


def list_post_test_inputs(dataset: Dataset) -> list[str]:
    """Return the inputs of `dataset` that the schema marks `measured_with_result`."""
    columns = dataset.schema.columns
    return [name for name in dataset.inputs if name in columns and columns[name].measured_with_result]


def _list_fold_generators(
    datasets: Sequence[Dataset], pooled: PooledSources | None, protocol: EvaluationProtocol
) -> list[Iterator[EvaluationFold]]:
    """Return a generator of folds for each regime and dataset. One that is infeasible raises when read."""
    generators: list[Iterator[EvaluationFold]] = []
    for regime in protocol.regimes:
        if regime in {"random", "grouped"}:
            for dataset in datasets:
                groups = dataset.replicate if regime == "random" else dataset.group
                generators.append(
                    _generate_k_folds(EvaluationCase(regime, dataset.name), dataset, groups, protocol)
                )
        elif regime == "holdout":
            generators += [_generate_holdout_folds(dataset, protocol) for dataset in datasets]
        elif pooled and regime == "transfer":
            generators += [_generate_transfer_fold(pooled, training_source) for training_source in (0, 1)]
        elif pooled and regime == "pooled":
            generators.append(_generate_pooled_folds(pooled, protocol))
        elif pooled and regime == "control":
            generators.append(_generate_control_fold(pooled))
    return generators


def _validate_training_size(fold: EvaluationFold) -> EvaluationFold:
    """Return `fold` if it trains on at least `MIN_TRAINING_SPECIMENS` distinct specimens, or else raise."""
    dataset = fold.dataset
    fittable_rows = fold.train_rows[np.isfinite(dataset.response[fold.train_rows])]
    specimen_count = len(np.unique(dataset.replicate[fittable_rows]))
    if specimen_count >= MIN_TRAINING_SPECIMENS:
        return fold
    has_unfittable_rows = len(fittable_rows) < len(fold.train_rows)
    qualifier = f" with {dataset.schema.target} above zero" if has_unfittable_rows else ""
    case = fold.first_case
    raise _InfeasibleRegimeError(
        f"`{case.regime}` on {case.data} would train on {specimen_count} distinct specimens{qualifier}, "
        f"and needs at least {MIN_TRAINING_SPECIMENS}."
    )


def _require_regimes(
    folds: Sequence[EvaluationFold], protocol: EvaluationProtocol, skip_reasons: Sequence[str]
) -> None:
    """Raise an error if there are no `folds`, or none for a regime that the user named."""
    planned_regimes = {case.regime for fold in folds for case in fold.test_rows}
    feasible = [regime for regime in protocol.regimes if regime in planned_regimes]
    if not folds or (protocol.has_explicit_regimes and len(feasible) < len(protocol.regimes)):
        fix = f"Use --regimes {','.join(feasible)}." if feasible else "Add tests, or try another regime."
        raise FrpcurateError(" ".join([*skip_reasons, fix]))


def _generate_k_folds(
    case: EvaluationCase, dataset: Dataset, groups: IndexArray, protocol: EvaluationProtocol
) -> Iterator[EvaluationFold]:
    """Yield cross-validation folds of `dataset` that keep each of `groups` whole."""
    group_count = len(np.unique(groups))
    if group_count < MIN_SPLIT_GROUPS:
        noun = "specimens with different inputs" if case.regime == "random" else "independent studies"
        raise _InfeasibleRegimeError(f"`{case.regime}` needs at least two {noun}, and {case.data} has one.")
    splitter = GroupedFolds(groups, min(protocol.folds, group_count), protocol.seed)
    for number, (train, test) in enumerate(splitter.split(), start=1):
        yield EvaluationFold(number, dataset, train, {case: test}, dataset.group)


def _generate_holdout_folds(dataset: Dataset, protocol: EvaluationProtocol) -> Iterator[EvaluationFold]:
    """Yield the repeated holdout splits. The first is also scored alone, and on its own training rows."""
    if len(np.unique(dataset.replicate)) < MIN_SPLIT_GROUPS:
        raise _InfeasibleRegimeError(
            f"`holdout` needs specimens with different inputs, and {dataset.name} has none."
        )
    splitter = GroupedHoldout(dataset.replicate, protocol.repeats, protocol.seed)
    for number, (train, test) in enumerate(splitter.split(), start=1):
        test_rows = {}
        if number == 1:
            test_rows[EvaluationCase("holdout", dataset.name)] = test
            test_rows[EvaluationCase("holdout-training", dataset.name)] = train
        if protocol.repeats > 1:
            test_rows[EvaluationCase("holdout-repeated", dataset.name)] = test
        yield EvaluationFold(number, dataset, train, test_rows, dataset.group)


def _generate_transfer_fold(pooled: PooledSources, training_source: int) -> Iterator[EvaluationFold]:
    """Yield the fold that trains on the source at index `training_source`, and tests on the other."""
    test_source = 1 - training_source
    label = f"{pooled.names[training_source]} to {pooled.names[test_source]}"
    test = pooled.get_exclusive_rows(test_source)
    if not len(test):
        raise _InfeasibleRegimeError(
            f"`transfer` from {label} has nothing to test: every specimen is in both sources."
        )
    groups = pooled.stacked.group
    test_rows = {EvaluationCase("transfer", label): test}
    is_new_study = ~np.isin(groups[test], groups[pooled.source_index == training_source])
    if is_new_study.any():
        test_rows[EvaluationCase("transfer-new-studies", label)] = test[is_new_study]
    yield EvaluationFold(1, pooled.stacked, pooled.get_exclusive_rows(training_source), test_rows, groups)


def _generate_control_fold(pooled: PooledSources) -> Iterator[EvaluationFold]:
    """Yield the fold that tests the shared specimens as each source transcribed them."""
    if not len(pooled.matched_rows):
        names = " and ".join(pooled.names)
        raise _InfeasibleRegimeError(f"`control` needs specimens that {names} share: there are none.")
    test_rows = {
        EvaluationCase("control", f"as in {name}"): pooled.matched_rows[:, index]
        for index, name in enumerate(pooled.names)
    }
    yield EvaluationFold(1, pooled.stacked, pooled.get_exclusive_rows(0), test_rows, pooled.stacked.group)


def _generate_pooled_folds(pooled: PooledSources, protocol: EvaluationProtocol) -> Iterator[EvaluationFold]:
    """Yield the folds of the merged sources, then those of the sources stacked without a merge."""
    label = " + ".join(pooled.names)
    yield from _generate_k_folds(
        EvaluationCase("pooled", label), pooled.merged, pooled.merged.group, protocol
    )
    for fold in _generate_k_folds(
        EvaluationCase("pooled-naive", label), pooled.naive, pooled.naive.group, protocol
    ):
        yield replace(fold, resampling_groups=pooled.stacked.group)


def _merge_identical_fits(folds: Sequence[EvaluationFold]) -> list[EvaluationFold]:
    """Merge the `folds` that train on the same rows, as `control` and one direction of `transfer` do."""
    merged: dict[tuple[int, int, bytes], EvaluationFold] = {}
    for fold in folds:
        key = (id(fold.dataset), fold.number, fold.train_rows.tobytes())
        earlier_test_rows = merged[key].test_rows if key in merged else {}
        merged[key] = replace(fold, test_rows={**earlier_test_rows, **fold.test_rows})
    return list(merged.values())


def _generate_before_test_folds(folds: Sequence[EvaluationFold]) -> Iterator[EvaluationFold]:
    """Yield each of `folds` without its post-test inputs, if it has some and another input varies."""
    for fold in folds:
        inputs = fold.dataset.inputs
        post_test_inputs = [
            name for name in list_post_test_inputs(fold.dataset) if inputs[name].notna().any()
        ]
        test_rows = {
            case._replace(inputs=BEFORE_TEST): rows
            for case, rows in fold.test_rows.items()
            if case.regime not in VARIANTS_WITHOUT_BEFORE_TEST
        }
        if not post_test_inputs or not test_rows:
            continue
        dataset = fold.dataset.drop_columns(post_test_inputs)
        if (dataset.take(fold.train_rows).inputs.nunique() > 1).any():
            yield replace(fold, dataset=dataset, test_rows=test_rows)
