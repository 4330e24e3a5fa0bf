"""Synthetic data from the hierarchical model, and simulation-based calibration of its sampler."""

import numpy as np
from scipy.stats import chisquare

from frpcurate.modeling.learners.hierarchical.sampler import (
    INTERCEPT_PRIOR_VARIANCE,
    VARIANCE_PRIOR_SCALE,
    VARIANCE_PRIOR_SHAPE,
    sample_posterior,
)

# A rank among 13 x 3 thinned draws has 40 possible values, which fill 10 bins evenly.
CHAIN_COUNT = 13
THINNED_DRAWS_PER_CHAIN = 3
RANK_BIN_COUNT = 10
THINNED_WARMUP_DRAWS = 6


def simulate_data(rng, group, error_stds, coefficients, tau, sigma):
    """Return the observed covariates and the response. `coefficients` begins with the intercept."""
    true_covariates = rng.standard_normal((len(group), len(error_stds)))
    random_intercepts = tau * rng.standard_normal(group.max() + 1)
    noise = sigma * rng.standard_normal(len(group))
    y = coefficients[0] + true_covariates @ coefficients[1:] + random_intercepts[group] + noise
    return true_covariates + error_stds * rng.standard_normal(true_covariates.shape), y


def stack_draws(draws):
    """Return the coefficients, tau and sigma of `draws` with shape (parameters, chains, draws)."""
    return np.array([*np.moveaxis(draws.coefficients, -1, 0), draws.tau, draws.sigma])


def compute_rank_p_values(
    simulation_count, study_sizes, error_stds, *, assumed_error_stds=None, thinning=10, seed=0
):
    """Return each parameter's p-value that the posterior ranks of draws from its prior are uniform.

    The data have `error_stds`. The sampler gets `assumed_error_stds`, which default to the same.
    """
    if assumed_error_stds is None:
        assumed_error_stds = error_stds
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(len(study_sizes)), study_sizes)
    prior_stds = np.r_[INTERCEPT_PRIOR_VARIANCE**0.5, np.ones(len(error_stds))]
    ranks = []
    for index in range(simulation_count):
        coefficients = rng.standard_normal(len(prior_stds)) * prior_stds
        tau, sigma = np.sqrt(VARIANCE_PRIOR_SCALE / rng.gamma(VARIANCE_PRIOR_SHAPE, size=2))
        x, y = simulate_data(rng, group, error_stds, coefficients, tau, sigma)
        draws = sample_posterior(
            x,
            y,
            group,
            assumed_error_stds,
            seed=seed + index + 1,
            chain_count=CHAIN_COUNT,
            draw_count=THINNED_DRAWS_PER_CHAIN * thinning,
            warmup_count=THINNED_WARMUP_DRAWS * thinning,
        )
        true_values = np.r_[coefficients, tau, sigma][:, None, None]
        ranks.append((stack_draws(draws)[..., ::thinning] < true_values).sum(axis=(1, 2)))
    bins = np.array(ranks).T * RANK_BIN_COUNT // (CHAIN_COUNT * THINNED_DRAWS_PER_CHAIN + 1)
    return np.array([chisquare(np.bincount(row, minlength=RANK_BIN_COUNT)).pvalue for row in bins])
