"""The Gibbs sampler on simulated data, and the hierarchical learner through the public API."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.simulation import compute_rank_p_values, simulate_data, stack_draws
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.learners.hierarchical import HierarchicalLearner
from frpcurate.modeling.learners.hierarchical.diagnostics import PosteriorDiagnostics
from frpcurate.modeling.learners.hierarchical.sampler import sample_posterior

ERROR_STDS = np.array([0.6, 0.0])


@pytest.fixture(scope="module")
def dataset(shear_b):
    return replace(
        Dataset.from_certified(shear_b).select_fittable_rows(), transcription_error={"rho_f": {"log": 0.3}}
    )


@pytest.fixture(scope="module")
def posterior(dataset):
    return HierarchicalLearner().fit(dataset)


def test_known_parameters_are_recovered_and_ignoring_the_error_attenuates():
    group = np.repeat(np.arange(150), 8)
    true_values = np.array([3.0, 0.8, -0.4, 0.45, 0.55])
    x, y = simulate_data(np.random.default_rng(1), group, ERROR_STDS, true_values[:3], *true_values[3:])
    draws = stack_draws(sample_posterior(x, y, group, ERROR_STDS, draw_count=300, warmup_count=100))
    assert np.all(np.abs(draws.mean(axis=(1, 2)) - true_values) < 3 * draws.std(axis=(1, 2)))
    naive = sample_posterior(x, y, group, 0 * ERROR_STDS, draw_count=100, warmup_count=50)
    assert naive.coefficients[..., 1].mean() == pytest.approx(0.8 / 1.36, abs=0.05)


@pytest.mark.parametrize("study_sizes", [[1, 2, 3, 5, 12], [1, 1, 2, 1, 3]], ids=["many rows", "few rows"])
def test_ranks_of_values_drawn_from_the_prior_are_uniform(study_sizes):
    assert compute_rank_p_values(80, study_sizes, ERROR_STDS, thinning=6).min() > 0.002


def test_calibration_detects_a_misspecified_model():
    assert (
        compute_rank_p_values(
            80, [1, 2, 3, 5, 12], ERROR_STDS, assumed_error_stds=0 * ERROR_STDS, thinning=3
        ).min()
        < 1e-6
    )


def test_default_chains_mix_well_and_have_a_companion(posterior, dataset):
    table = PosteriorDiagnostics.from_model(posterior, dataset, 0).table.set_index("parameter")
    assert posterior.draws.tau.shape == (4, 4000)
    assert table["r_hat"].max() <= 1.01
    assert table[["ess_bulk", "ess_tail"]].min(axis=None) >= 4000
    assert table.at["log rho_f", "error_sd"] == pytest.approx(
        0.3 / np.log(dataset.inputs["rho_f"]).std(ddof=0)
    )
    assert table.at["log rho_f", "mean"] > table.at["log rho_f", "exact_mean"] > 0
    assert table.at["sigma", "mean"] < table.at["sigma", "exact_mean"]


def test_quantiles_are_those_of_a_new_study_drawn_from_the_posterior(posterior, dataset):
    rng = np.random.default_rng(0)
    row = dataset.take([0])
    error_stds = posterior.design.error_stds
    coefficients = np.tile(posterior.draws.coefficients.reshape(16000, -1), (10, 1))
    slopes = coefficients[:, 1:]
    expected_covariates = posterior.design.compute_matrix(row) / (1 + error_stds**2)
    covariate_stds = error_stds / np.hypot(1, error_stds)
    true_covariates = expected_covariates + covariate_stds * rng.standard_normal(slopes.shape)
    total_std = np.tile(np.hypot(posterior.draws.tau, posterior.draws.sigma).ravel(), 10)
    simulated = (
        coefficients[:, 0] + np.vecdot(slopes, true_covariates) + total_std * rng.standard_normal(len(slopes))
    )
    levels = [0.025, 0.05, 0.5, 0.95]
    assert np.log(posterior.predict_quantiles(row, levels)[0]) == pytest.approx(
        np.quantile(simulated, levels), abs=0.015
    )


def test_fit_reports_the_posterior_and_flags_a_wrong_sign(cli, shear_b, tmp_path):
    beams = shear_b.table[list(shear_b.schema.columns)]
    beams["Vf"] *= (beams["Ef"] / 200_000) ** -0.9
    fc.audit(beams, schema="frp-shear").certify(quarantine=True).save(tmp_path / "data")
    options = ["--learner", "hierarchical", "--error", "fc=5%", "--draws", 400]
    assert cli("fit", tmp_path / "data", *options, "--out", tmp_path / "model").exit_code == 0
    table = pd.read_csv(tmp_path / "model/posterior.csv", index_col="parameter")
    assert list(table.columns[:5]) == ["mean", "sd", "r_hat", "ess_bulk", "ess_tail"]
    assert list(table.index[-3:]) == ["tau", "sigma", "icc"]
    assert list(table.index[table["wrong_sign"]]) == ["log Ef"]
    assert "log Ef has the wrong sign" in (tmp_path / "model/report.html").read_text()
    model = fc.load_model(tmp_path / "model")
    assert model.dataset.transcription_error == {"fc": {"log": 0.05}}
    assert 0.85 < model.metrics.at["posterior", "coverage_90"] < 0.96


def test_chains_that_did_not_converge_write_no_model(cli, shear_b, tmp_path):
    data = shear_b.save(tmp_path / "data")
    output_directory = tmp_path / "model"
    result = cli("fit", data, "--learner", "hierarchical", "--draws", 40, "--out", output_directory)
    assert result.exit_code == 1
    assert "under 400" in result.stdout
    assert sorted(path.name for path in output_directory.glob("[!.]*")) == ["posterior.csv", "report.html"]
    with pytest.raises(fc.FrpcurateError, match="did not converge"):
        fc.load_model(output_directory)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"learner": "hierarchical", "errors": {"fcc": 0.1}}, "Did you mean 'fc'"),
        ({"learner": "hierarchical", "errors": {"fc": 5}}, "a fraction"),
        ({"learner": "hierarchical", "draws": 0}, "draws"),
        ({"learner": "ridge", "errors": {"fc": 0.1}}, "not of `ridge`"),
    ],
)
def test_invalid_options_raise(shear_b, options, expected_message):
    with pytest.raises(fc.FrpcurateError, match=expected_message):
        fc.fit(shear_b, **options)
