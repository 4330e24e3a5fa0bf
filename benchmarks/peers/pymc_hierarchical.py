"""The hierarchical model in PyMC, sampled by nutpie. Runs in the peer's own environment.

Usage: pymc_hierarchical.py DATA.npz written|marginalised|reduced OUT.npz
"""

import sys
import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt

DRAW_COUNTS = {"written": 1500, "marginalised": 4000, "reduced": 4000}


def build_model(x, y, group, error_stds, formulation):
    """Build the model in one `formulation`, for covariates `x` with known `error_stds`."""
    is_noisy = error_stds > 0
    study_sizes = np.bincount(group)
    with pm.Model() as model:
        b0 = pm.Normal("b0", 0, 5)
        b = pm.Normal("b", 0, 1, shape=x.shape[1])
        tau_squared = pm.InverseGamma("tau_squared", 2, 0.5)
        sigma_squared = pm.InverseGamma("sigma_squared", 2, 0.5)
        if formulation == "written":
            z = pm.Normal("z", 0, 1, shape=(len(y), is_noisy.sum()))
            pm.Normal("x", z, error_stds[is_noisy], observed=x[:, is_noisy])
            u = pm.Normal("u", 0, tau_squared**0.5, shape=len(study_sizes))
            mean = (
                b0
                + z @ b[np.flatnonzero(is_noisy)]
                + x[:, ~is_noisy] @ b[np.flatnonzero(~is_noisy)]
                + u[group]
            )
            pm.Normal("y", mean, sigma_squared**0.5, observed=y)
        else:
            # Both z and u are integrated out analytically. `reduced` also sums the rows before sampling.
            reliability = 1 / (1 + error_stds**2)
            data = np.c_[x * reliability, y]
            study_means = np.array([data[group == study].mean(axis=0) for study in range(len(study_sizes))])
            variance = sigma_squared + b**2 @ (1 - reliability)
            if formulation == "reduced":
                within = np.linalg.qr(data - study_means[group], mode="r")
                between = study_means[:, -1] - b0 - study_means[:, :-1] @ b
                within_study_squares = ((within[:, -1] - within[:, :-1] @ b) ** 2).sum()
            else:
                residual = y - b0 - data[:, :-1] @ b
                between = pt.zeros(len(study_sizes))[group].inc(residual) / study_sizes
                within_study_squares = (residual**2).sum() - (study_sizes * between**2).sum()
            pm.Potential(
                "between", pm.logp(pm.Normal.dist(0, (tau_squared + variance / study_sizes) ** 0.5), between)
            )
            pm.Potential(
                "within",
                -within_study_squares / (2 * variance) - (len(y) - len(study_sizes)) / 2 * pt.log(variance),
            )
    return model


def main():
    input_path, formulation, output_path = sys.argv[1:]
    compile_start = time.process_time()
    compiled = nutpie.compile_pymc_model(build_model(**np.load(input_path), formulation=formulation))
    sampling_start = time.process_time()
    trace = nutpie.sample(
        compiled,
        draws=DRAW_COUNTS[formulation],
        chains=4,
        cores=1,
        seed=0,
        progress_bar=False,
        save_warmup=False,
    )
    seconds = time.process_time() - sampling_start
    b0, b, tau_squared, sigma_squared = (
        trace.posterior[name].to_numpy() for name in ("b0", "b", "tau_squared", "sigma_squared")
    )
    draws = np.array([b0, *np.moveaxis(b, -1, 0), tau_squared**0.5, sigma_squared**0.5])
    np.savez(
        output_path,
        draws=draws,
        seconds=seconds,
        compile_seconds=sampling_start - compile_start,
        versions=f"PyMC {pm.__version__}, nutpie {nutpie.__version__}",
    )


if __name__ == "__main__":
    main()
