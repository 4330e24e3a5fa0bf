"""The Gibbs sampler of the errors-in-variables model with a random intercept for each study j.

    y_i = b0 + z_i . b + u_j + e_i      u_j ~ N(0, tau^2)    e_i ~ N(0, sigma^2)
    x_ik = z_ik + m_ik                  m_ik ~ N(0, s_k^2)   z_ik ~ N(0, 1)

Each iteration draws the true covariates z, then (b0, b, u) as one block, then the variances, each from its
exact conditional distribution. Arrays have a leading axis for the chains, which all advance together.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.learners.arrays import StoredArrays

DEFAULT_CHAIN_COUNT = 4
DEFAULT_DRAW_COUNT = 4000
DEFAULT_WARMUP_COUNT = 1500
INTERCEPT_PRIOR_VARIANCE = 25.0
# The inverse-gamma prior of both tau^2 and sigma^2.
VARIANCE_PRIOR_SHAPE = 2.0
VARIANCE_PRIOR_SCALE = 0.5
# Updates of u, tau and sigma in each iteration. tau and u mix slowly, and these updates are cheap.
VARIANCE_UPDATE_COUNT = 2
# The range of the initial log variances. It is overdispersed, so that R-hat detects a failure to mix.
INITIAL_LOG_VARIANCE_RANGE = (-3, 2)


@dataclass(frozen=True, eq=False)
class PosteriorDraws:
    """Draws with shape (chains, draws). `coefficients` has a third axis: the intercept, then the slopes."""

    coefficients: FloatArray
    tau: FloatArray
    sigma: FloatArray

    def to_arrays(self) -> StoredArrays:
        """Return the arrays to store, by their names in the file."""
        return {"coefficients": self.coefficients, "tau": self.tau, "sigma": self.sigma}

    @classmethod
    def from_arrays(cls, arrays: StoredArrays) -> Self:
        """Create the draws from their stored `arrays`."""
        return cls(coefficients=arrays["coefficients"], tau=arrays["tau"], sigma=arrays["sigma"])


def sample_posterior(
    x: FloatArray,
    y: FloatArray,
    group: IndexArray,
    error_stds: FloatArray,
    *,
    seed: int = 0,
    chain_count: int = DEFAULT_CHAIN_COUNT,
    draw_count: int = DEFAULT_DRAW_COUNT,
    warmup_count: int = DEFAULT_WARMUP_COUNT,
) -> PosteriorDraws:
    """Sample the posterior for the standardized covariates `x`, the response `y` and the studies `group`.

    `error_stds` holds s_k for each column of `x`, and is zero for an exact covariate.
    """
    rng = np.random.default_rng(seed)
    sampler = _GibbsSampler(x, y, group, error_stds, chain_count, rng)
    iteration_count = warmup_count + draw_count
    # One call for all the gamma variates is faster than one for each iteration.
    gamma_shapes = VARIANCE_PRIOR_SHAPE + np.array([sampler.study_count, len(y)])[:, None, None] / 2
    gamma_variates = rng.gamma(gamma_shapes, size=(iteration_count, VARIANCE_UPDATE_COUNT, 2, chain_count, 1))

    coefficients = np.empty((iteration_count, *sampler.coefficients.shape))
    variances = np.empty((iteration_count, 2, chain_count, 1))
    for iteration in range(iteration_count):
        sampler.update_true_covariates()
        sampler.update_coefficients()
        sampler.update_intercepts_and_variances(gamma_variates[iteration])
        coefficients[iteration] = sampler.coefficients
        variances[iteration, 0] = sampler.tau_squared
        variances[iteration, 1] = sampler.sigma_squared

    tau, sigma = np.sqrt(variances[warmup_count:, ..., 0]).transpose(1, 2, 0)
    return PosteriorDraws(coefficients[warmup_count:].swapaxes(0, 1), tau, sigma)


class _GibbsSampler:
    """The state of all chains. Its last axes index the rotated rows of `_rotate_rows`, studies first."""

    def __init__(
        self,
        x: FloatArray,
        y: FloatArray,
        group: IndexArray,
        error_stds: FloatArray,
        chain_count: int,
        rng: np.random.Generator,
    ) -> None:
        self.rng = rng
        _, study_index, self.study_sizes = np.unique(group, return_inverse=True, return_counts=True)
        self.study_count = len(self.study_sizes)
        self.sqrt_study_sizes = np.sqrt(self.study_sizes)
        # The design has the intercept first. Given x alone, a true covariate has mean reliability * x.
        reliability = np.r_[1.0, 1 / (1 + error_stds**2)]
        self.noisy_columns = np.flatnonzero(error_stds > 0) + 1
        self.true_covariate_stds = np.sqrt(1 - reliability[self.noisy_columns])

        data = np.c_[np.ones(len(y)), x, y] * np.r_[reliability, 1.0]
        rotated, zero_row_count = _rotate_rows(data, study_index, self.study_sizes)
        # Without noisy covariates, the zero rows contribute only their number.
        if not len(self.noisy_columns):
            zero_row_count = 0
        self.noise = _RotatedNoise(
            rng, chain_count, len(self.noisy_columns) + 1, rotated.shape[1], zero_row_count
        )
        rotated = np.pad(rotated, ((0, 0), (0, self.noise.row_count - rotated.shape[1])))
        self.expected_design = rotated[:-1]
        self.y = rotated[-1]
        coefficient_count = len(self.expected_design)
        self.prior_precision = np.diag(np.r_[1 / INTERCEPT_PRIOR_VARIANCE, np.ones(coefficient_count - 1)])

        self.design_and_y = np.tile(rotated, (chain_count, 1, 1))
        self.coefficients = rng.standard_normal((chain_count, coefficient_count))
        initial_variances = np.exp(rng.uniform(*INITIAL_LOG_VARIANCE_RANGE, (2, chain_count, 1)))
        self.tau_squared = initial_variances[0]
        self.sigma_squared = initial_variances[1]
        self.rotated_intercepts = np.zeros((chain_count, len(self.y)))
        self.row_precision = np.ones((chain_count, len(self.y)))

    def update_true_covariates(self) -> None:
        """Draw (z, e) given x alone, and condition the draw on y by projection (Matheron's rule)."""
        noisy = self.noisy_columns
        if not len(noisy):
            return
        noise = self.noise.draw()
        covariate_loadings = self.coefficients[:, noisy] * self.true_covariate_stds
        loadings = np.concatenate([covariate_loadings, np.sqrt(self.sigma_squared)], axis=1)[:, None]
        expected_residuals = self.y - self.rotated_intercepts - self.coefficients @ self.expected_design
        discrepancy = expected_residuals[:, None] - loadings @ noise
        noise += (loadings / (loadings @ loadings.mT)).mT * discrepancy
        deviations = self.true_covariate_stds[:, None] * noise[:, :-1]
        self.design_and_y[:, noisy] = self.expected_design[noisy] + deviations

    def update_coefficients(self) -> None:
        """Draw (b0, b) with the random intercepts integrated out, which widens each study's mean."""
        self.row_precision[:] = 1 / self.sigma_squared
        self.row_precision[:, : self.study_count] = 1 / (
            self.sigma_squared + self.study_sizes * self.tau_squared
        )
        gram = (self.design_and_y * self.row_precision[:, None]) @ self.design_and_y.mT
        precision = gram[:, :-1, :-1] + self.prior_precision
        perturbation = np.linalg.cholesky(precision) @ self.rng.standard_normal((*self.coefficients.shape, 1))
        self.coefficients = np.linalg.solve(precision, gram[:, :-1, -1:] + perturbation)[..., 0]

    def update_intercepts_and_variances(self, gamma_variates: FloatArray) -> None:
        """Draw u, then tau^2 and sigma^2, once for each pair of standard `gamma_variates`."""
        residuals = self.y - (self.coefficients[:, None] @ self.design_and_y[:, :-1])[:, 0]
        study_residuals = residuals[:, : self.study_count]
        within_study_squares = _sum_squares(residuals[:, self.study_count :])
        for tau_variate, sigma_variate in gamma_variates:
            variance = 1 / (self.study_sizes / self.sigma_squared + 1 / self.tau_squared)
            mean = variance * self.sqrt_study_sizes * study_residuals / self.sigma_squared
            intercepts = mean + np.sqrt(variance) * self.rng.standard_normal(mean.shape)
            rotated_intercepts = self.sqrt_study_sizes * intercepts
            residual_squares = within_study_squares + _sum_squares(study_residuals - rotated_intercepts)
            self.rotated_intercepts[:, : self.study_count] = rotated_intercepts
            self.tau_squared = (VARIANCE_PRIOR_SCALE + _sum_squares(intercepts) / 2) / tau_variate
            self.sigma_squared = (VARIANCE_PRIOR_SCALE + residual_squares / 2) / sigma_variate


def _sum_squares(values: FloatArray) -> FloatArray:
    """Return each chain's sum of squared `values`, with shape (chains, 1)."""
    return np.vecdot(values, values)[:, None]  # type: ignore[no-any-return]


def _rotate_rows(
    data: FloatArray, study_index: IndexArray, study_sizes: IndexArray
) -> tuple[FloatArray, int]:
    """Rotate the rows of `data`, and return the nonzero rows transposed, and the number of zero rows.

    The rotation preserves every Gaussian term of the model. One row per study holds its scaled mean, and at
    most one per column holds the variation within studies, so an iteration's cost is independent of the
    size of the studies.
    """
    study_sums = np.zeros((len(study_sizes), data.shape[1]))
    np.add.at(study_sums, study_index, data)
    centered = data - (study_sums / study_sizes[:, None])[study_index]
    _, singular_values, right_vectors = np.linalg.svd(centered, full_matrices=False)
    within_study_rows = (singular_values[:, None] * right_vectors)[: len(data) - len(study_sizes)]
    nonzero_rows = np.r_[study_sums / np.sqrt(study_sizes)[:, None], within_study_rows]
    return np.ascontiguousarray(nonzero_rows.T), len(data) - len(nonzero_rows)


class _RotatedNoise:
    """Standard normal noise for the rotated rows.

    The noise of the zero rows enters only through its Gram matrix, which has a Wishart distribution. Its
    triangular Bartlett factor therefore replaces all of those rows.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        chain_count: int,
        column_count: int,
        data_row_count: int,
        zero_row_count: int,
    ) -> None:
        factor_row_count = min(zero_row_count, column_count)
        self.rng = rng
        self.data_row_count = data_row_count
        self.row_count = data_row_count + factor_row_count
        self.shape = (chain_count, column_count, self.row_count)
        self.diagonal = np.arange(factor_row_count)
        self.degrees_of_freedom = np.tile(zero_row_count - self.diagonal, (chain_count, 1))
        self.lower_triangle = np.tri(column_count, factor_row_count, -1)

    def draw(self) -> FloatArray:
        """Draw noise with shape (chains, columns, rows), whose last rows are the Bartlett factor."""
        noise = self.rng.standard_normal(self.shape)
        factor = noise[:, :, self.data_row_count :]
        factor *= self.lower_triangle
        factor[:, self.diagonal, self.diagonal] = np.sqrt(self.rng.chisquare(self.degrees_of_freedom))
        return noise
