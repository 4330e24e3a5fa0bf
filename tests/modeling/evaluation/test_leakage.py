"""No information about a test row reaches the training of the model that predicts it."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score

import frpcurate as fc
from frpcurate.modeling.encoding import FeatureEncoder
from tests.rods import certify_rods, create_rods
from tests.short_searches import shorten_grids

# `xgboost` is omitted: it is `xgboost-monotone` without constraints, and would add the importance refits.
LEARNERS = ["ridge", "svr", "mlp", "forest", "xgboost-monotone", "gp", "tree", "hierarchical", "recommended"]
PREDICTED_COLUMNS = ["predicted", "lower", "upper"]
# Three inner folds, then the whole training set.
FITS_PER_FOLD = 4


class TwoSourceRun(NamedTuple):
    result: fc.Evaluation
    training_targets: list
    b_row_by_a_row: dict


@pytest.fixture
def training_inputs(monkeypatch):
    """Record the inputs of every inner and outer training set, in the order that they are encoded."""
    recorded = []
    original_fit = FeatureEncoder.fit

    def record_and_fit(inputs):
        recorded.append(inputs)
        return original_fit(inputs)

    monkeypatch.setattr(FeatureEncoder, "fit", record_and_fit)
    return recorded


@pytest.mark.parametrize("regime", ["random", "grouped", "holdout"])
def test_tuning_keeps_studies_whole_and_excludes_test_rows(regime, training_inputs, tmp_path):
    frame = create_rods()
    result = fc.evaluate(certify_rods(frame, tmp_path), learners="ridge", regimes=regime, repeats=1, jobs=1)
    folds = result.predictions.groupby("fold")
    masks = np.array([frame["depth"].isin(inputs["depth"]) for inputs in training_inputs])
    masks_by_fold = masks.reshape(len(folds), FITS_PER_FOLD, len(frame))
    for (_, test_rows), (*inner_masks, is_outer_train) in zip(folds, masks_by_fold, strict=True):
        assert set(frame["specimen"][~is_outer_train]) == set(test_rows["specimen"])
        for is_inner_train in inner_masks:
            is_validation = is_outer_train & ~is_inner_train
            assert is_validation.any()
            assert not (is_inner_train & ~is_outer_train).any()
            assert set(frame["study"][is_inner_train]).isdisjoint(frame["study"][is_validation])


def test_custom_search_keeps_studies_whole(tmp_path):
    frame = create_rods(rows_per_study=5)
    study_sizes_by_fit = []

    class StudySizeSpy(Ridge):
        def fit(self, X, y):
            study_sizes_by_fit.append(frame["study"][frame["depth"].isin(X["depth"])].value_counts())
            return super().fit(X, y)

    data = certify_rods(frame.sample(frac=1, random_state=0), tmp_path)
    search = GridSearchCV(StudySizeSpy(), {"alpha": [1.0]}, cv=3)
    fc.evaluate(data, learners=search, regimes="grouped", folds=2, jobs=1)
    assert len(study_sizes_by_fit) == 2 * FITS_PER_FOLD
    assert all((study_sizes == 5).all() for study_sizes in study_sizes_by_fit)


def test_studies_that_share_a_specimen_are_held_out_together(tmp_path):
    frame = create_rods()
    first_study = frame["study"][0]
    duplicates = frame[frame["study"] == first_study].assign(study="Zweig 2019")
    data = certify_rods(pd.concat([frame, duplicates]), tmp_path)
    for seed in range(3):
        rows = fc.evaluate(data, learners="ridge", regimes="grouped", seed=seed, jobs=1).predictions
        assert sorted(rows["row"]) == sorted(data.table["row"])
        true_study = rows["study"].replace("Zweig 2019", first_study)
        assert rows.groupby(true_study)["fold"].nunique().max() == 1


def test_replicates_stay_on_one_side_of_every_split(training_inputs, tmp_path):
    originals = create_rods(study_count=1, rows_per_study=20)
    replicates = originals.assign(specimen=originals["specimen"] + "b", load=originals["load"] * 1.1)
    data = certify_rods(pd.concat([originals, replicates]), tmp_path)
    fc.evaluate(data, learners="ridge", regimes="random,holdout", folds=5, repeats=2, jobs=1)
    assert len(training_inputs) == FITS_PER_FOLD * (5 + 2)
    for inputs in training_inputs:
        assert (inputs["depth"].value_counts() == 2).all()
        assert len(inputs) < len(data)


def evaluate_all_learners(frame, directory):
    data = certify_rods(frame, directory)
    with pytest.MonkeyPatch.context() as monkeypatch:
        shorten_grids(monkeypatch)
        return fc.evaluate(data, learners=LEARNERS, regimes="holdout", repeats=1, jobs=1)


@pytest.fixture(scope="module")
def shuffled_rods():
    frame = create_rods(study_count=20)
    frame["load"] = np.random.default_rng(1).permutation(frame["load"])
    frame.loc[::7, "strength"] = np.nan
    return frame


@pytest.fixture(scope="module")
def shuffled_evaluation(shuffled_rods, tmp_path_factory):
    return evaluate_all_learners(shuffled_rods, tmp_path_factory.mktemp("shuffled"))


def test_no_learner_predicts_a_shuffled_target(shuffled_evaluation):
    scores = shuffled_evaluation.metrics.query("regime == 'holdout'")
    assert len(scores) == len(LEARNERS)
    assert (scores["log_r2"] < 0.1).all()
    assert (scores["log_r2_low"] < 0).all()


def test_predictions_do_not_depend_on_test_targets(shuffled_rods, shuffled_evaluation, tmp_path):
    before = shuffled_evaluation.predictions
    frame = shuffled_rods.copy()
    frame.loc[frame["specimen"].isin(before["specimen"].head(3)), "load"] *= 3
    after = evaluate_all_learners(frame, tmp_path).predictions
    pd.testing.assert_frame_equal(after[PREDICTED_COLUMNS], before[PREDICTED_COLUMNS], check_exact=True)
    assert (after["measured"] != before["measured"]).sum() == 3 * len(LEARNERS)


@pytest.fixture(scope="module")
def two_source_run(shear_a, shear_b):
    """Evaluate both examples; return the result, each training set's targets, and the true row pairs."""
    training_targets = []

    class TargetSpy(LinearRegression):
        def fit(self, X, y):
            training_targets.append(np.exp(y))
            return super().fit(X, y)

    result = fc.evaluate(shear_a, shear_b, learners=TargetSpy(), regimes="transfer,pooled,control", jobs=1)
    truth = json.loads(fc.example("shear-a").with_name("shear-truth.json").read_text())
    b_row_by_a_row = {int(a_row): b_row for a_row, b_row in truth["shared"]["b_row_of_a_row"].items()}
    return TwoSourceRun(result, training_targets, b_row_by_a_row)


def test_transfer_excludes_shared_specimens(two_source_run, shear_a, shear_b):
    result, training_targets, b_row_by_a_row = two_source_run
    test_rows = result.predictions.query("regime == 'transfer'")
    shared_rows_by_source = [(shear_a, list(b_row_by_a_row)), (shear_b, list(b_row_by_a_row.values()))]
    for (source, shared_rows), targets in zip(shared_rows_by_source, training_targets[:2], strict=True):
        exclusive = source.table[~source.table["row"].isin(shared_rows)]
        assert test_rows["row"][test_rows["source"] == source.name].tolist() == exclusive["row"].tolist()
        assert targets == pytest.approx(exclusive["Vf"].to_numpy())


def test_transfer_is_also_scored_without_shared_studies(two_source_run, shear_b):
    result, _, b_row_by_a_row = two_source_run
    table = shear_b.table
    shared_studies = set(table["study"][table["row"].isin(list(b_row_by_a_row.values()))])
    rows = result.variant_predictions.query("regime == 'transfer-new-studies' and source == 'shear-b'")
    assert set(rows["study"]) == set(table["study"]) - shared_studies
    assert shared_studies & set(result.predictions.query("regime == 'transfer'")["study"])


def test_control_scores_the_same_specimens_in_both_sources(two_source_run):
    result, training_targets, b_row_by_a_row = two_source_run
    rows_by_source = result.predictions.query("regime == 'control'").groupby("source")["row"].agg(set)
    assert rows_by_source["shear-a"] == set(b_row_by_a_row)
    assert rows_by_source["shear-b"] == set(b_row_by_a_row.values())
    # Two transfer fits, five pooled and five naive: the control reuses a transfer fit.
    assert len(training_targets) == 2 + 5 + 5


def test_pooling_tests_each_specimen_once_and_keeps_studies_whole(two_source_run, shear_a, shear_b):
    result, _, b_row_by_a_row = two_source_run
    rows = result.predictions.query("regime == 'pooled'")
    assert len(rows) == len(shear_a) + len(shear_b) - len(b_row_by_a_row)
    fold_by_key = rows.set_index(["source", "row"])["fold"]
    merged_key = {("shear-b", b_row): ("shear-a", a_row) for a_row, b_row in b_row_by_a_row.items()}
    for source in (shear_a, shear_b):
        keys = [(source.name, row) for row in source.table["row"]]
        folds = fold_by_key[[merged_key.get(key, key) for key in keys]]
        assert folds.groupby(source.table["study"].to_numpy()).nunique().max() == 1


def test_naive_pooling_is_a_variant_with_its_leaked_rows_counted(two_source_run):
    result, _, b_row_by_a_row = two_source_run
    naive_rows = result.variant_predictions.query("regime == 'pooled-naive'")
    fold_by_key = naive_rows.set_index(["source", "row"])["fold"]
    split_pair_count = sum(
        fold_by_key["shear-a", a_row] != fold_by_key["shear-b", b_row]
        for a_row, b_row in b_row_by_a_row.items()
    )
    assert 0 < 2 * split_pair_count <= result.summary()["overlap"]["leaked"] < len(naive_rows)
    assert set(result.predictions["regime"]) == {"transfer", "pooled", "control"}


@given(st.lists(st.integers(1, 30), min_size=5, max_size=30), st.integers(2, 5), st.integers(0, 99))
def test_splitters_keep_groups_whole(group_sizes, split_count, seed):
    groups = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(group_sizes)), group_sizes))
    folds = list(fc.GroupedFolds(groups, split_count, seed).split())
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    assert np.ptp([len(test) for _, test in folds]) <= max(group_sizes)
    for train, test in [*folds, *fc.GroupedHoldout(groups, split_count, seed).split()]:
        assert 0 < len(test) < len(groups)
        assert len(train) + len(test) == len(groups)
        assert set(groups[train]).isdisjoint(groups[test])


def test_splitters_work_in_scikit_learn_and_require_groups():
    frame = create_rods()
    x = np.log(frame[["diameter", "depth"]])
    y = np.log(frame["load"])
    with_own_groups = cross_val_score(Ridge(), x, y, cv=fc.GroupedFolds(frame["study"]))
    with_passed_groups = cross_val_score(Ridge(), x, y, cv=fc.GroupedFolds(), groups=frame["study"])
    assert with_own_groups.tolist() == with_passed_groups.tolist()
    with pytest.raises(fc.FrpcurateError, match="needs each row's group"):
        cross_val_score(Ridge(), x, y, cv=fc.GroupedFolds())
    with pytest.raises(fc.FrpcurateError, match="groups for 60 rows, but was asked to split 30"):
        cross_val_score(Ridge(), x[:30], y[:30], cv=fc.GroupedFolds(frame["study"]))


def test_transfer_excludes_real_slabs_that_both_sources_list(shared):
    left, right = (
        fc.audit(shared / "real" / "punching" / f"{name}.xlsx", rules=name).certify(quarantine=True)
        for name in ("aci445", "siburg")
    )
    matches = pd.read_csv(shared / "benchmarks" / "pairs" / "punching" / "key.csv").query("verdict == 'same'")
    predictions = fc.evaluate(left, right, learners="en-1992", regimes="transfer").predictions
    rows_by_source = predictions.groupby("source")["row"].agg(set)
    assert set(rows_by_source.index) == {left.name, right.name}
    is_left_tested = matches["a_row"].isin(rows_by_source[left.name])
    is_right_tested = matches["b_row"].isin(rows_by_source[right.name])
    assert not (is_left_tested & is_right_tested).any()
