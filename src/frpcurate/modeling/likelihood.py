"""The Gaussian marginal likelihood, and maximum a posteriori (MAP) estimation of its hyperparameters."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.linalg import blas, cholesky, lapack
lazy from scipy.optimize import minimize

from frpcurate.core.arrays import FloatArray

# The largest distance of a hyperparameter from its prior mean, in prior standard deviations. Beyond it the
# Cholesky factorization of a covariance matrix can fail.
MAX_PRIOR_Z_SCORE = 7

type LossAndGradient = tuple[float, FloatArray]


def compute_negative_log_likelihood(covariance: FloatArray, y: FloatArray) -> LossAndGradient:
    """Return -log N(`y` | 0, `covariance`) up to a constant, and its gradient by `covariance`.

    `covariance` is overwritten.
    """
    # The transpose of a symmetric matrix is the same matrix in LAPACK's order, so nothing is copied.
    cholesky_factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    log_determinant = 2 * np.log(cholesky_factor.diagonal()).sum()
    lower_precision = lapack.dpotri(cholesky_factor, lower=True, overwrite_c=True)[0]
    weights = blas.dsymv(1.0, lower_precision, y, lower=True)
    lower_gradient = blas.dsyr(-1.0, weights, lower=True, a=lower_precision, overwrite_a=True)
    covariance_gradient = np.add(lower_gradient, lower_gradient.T, order="C")
    np.fill_diagonal(covariance_gradient, lower_gradient.diagonal())
    covariance_gradient *= 0.5
    return float(y @ weights + log_determinant) / 2, covariance_gradient


def find_map_estimate(
    compute_batch_losses: Callable[[FloatArray], Sequence[LossAndGradient]],
    prior_mean: FloatArray,
    prior_std: FloatArray,
    options: Mapping[str, float],
    initial_params: FloatArray | None = None,
    information: FloatArray | float = 0.0,
) -> tuple[FloatArray, float]:
    """Return the MAP hyperparameters under independent normal priors, and their negative log posterior.

    `compute_batch_losses` maps hyperparameters to the negative log likelihood and gradient of each
    independent batch of rows. `options` are those of SciPy's L-BFGS-B, which starts from
    `initial_params`, or else from `prior_mean`. `information` approximates the diagonal of the Fisher
    information. It preconditions the search, and does not change the optimum.
    """
    step_scales = 1 / np.sqrt(1 / prior_std**2 + information)

    def compute_negative_log_posterior(steps: FloatArray) -> LossAndGradient:
        deviations = step_scales * steps
        z_scores = deviations / prior_std
        losses, gradients = zip(*compute_batch_losses(prior_mean + deviations), strict=True)
        gradient = np.sum(gradients, axis=0) + z_scores / prior_std
        return sum(losses) + z_scores @ z_scores / 2, gradient * step_scales

    max_steps = MAX_PRIOR_Z_SCORE * prior_std / step_scales
    result = minimize(
        compute_negative_log_posterior,
        np.zeros(len(prior_mean)) if initial_params is None else (initial_params - prior_mean) / step_scales,
        method="L-BFGS-B",
        jac=True,
        bounds=list(zip(-max_steps, max_steps, strict=True)),
        options=dict(options),
    )
    return prior_mean + step_scales * result.x, float(result.fun)
