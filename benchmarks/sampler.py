"""The Gibbs sampler against PyMC with nutpie, on synthetic data, and its simulation-based calibration.

Usage: python -m benchmarks.sampler
nutpie needs Python 3.14, so `python3.14` must be on the PATH. The first run builds its environment.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import ensure_peer_environment
from benchmarks.simulation import compute_rank_p_values, simulate_data, stack_draws
from frpcurate.modeling.learners.hierarchical.diagnostics import summarize_draws
from frpcurate.modeling.learners.hierarchical.sampler import sample_posterior

ROW_COUNT = 830
STUDY_COUNT = 140
TAU = 0.44
SIGMA = 0.57
ERROR_STDS = np.array([0.1, 0.1, 0.2, 0.3, 0.2, 0.1, 0, 0, 0, 0])
PEER_SCRIPT = Path(__file__).parent / "peers" / "pymc_hierarchical.py"
FORMULATION_LABELS = {
    "written": "PyMC, as written",
    "marginalised": "PyMC, z and u integrated out",
    "reduced": "PyMC, that on sufficient statistics",
}
SIMULATION_COUNT = 1000


def summarize_stacked_draws(draws):
    """Summarize `draws` of shape (parameters, chains, draws)."""
    return summarize_draws(dict(enumerate(draws)))


def get_min_ess(summary):
    """Return the smallest bulk or tail effective sample size in `summary`."""
    return summary[["ess_bulk", "ess_tail"]].min(axis=None)


def measure_gibbs_sampler(x, y, group):
    """Return the summary of one run of the sampler, and its CPU seconds."""
    start = time.process_time()
    draws = sample_posterior(x, y, group, ERROR_STDS)
    seconds = time.process_time() - start
    return summarize_stacked_draws(stack_draws(draws)), seconds


def compare_with_pymc(x, y, group):
    """Print a table row for each formulation of the model in PyMC."""
    python = ensure_peer_environment("pymc", "pymc", "nutpie", python="python3.14")
    print("| Peer | Compiling | Sampling | Min ESS/s | Gibbs over it | With compiling | Means differ by |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        input_path = Path(directory, "data.npz")
        output_path = Path(directory, "out.npz")
        np.savez(input_path, x=x, y=y, group=group, error_stds=ERROR_STDS)
        for formulation, label in FORMULATION_LABELS.items():
            subprocess.run([python, PEER_SCRIPT, input_path, formulation, output_path], check=True)
            peer = dict(np.load(output_path))
            peer_summary = summarize_stacked_draws(peer["draws"])
            # The Gibbs sampler is timed again beside each peer, so that both see the same machine load.
            summary, seconds = measure_gibbs_sampler(x, y, group)
            ess_rate = get_min_ess(summary) / seconds
            peer_rate = get_min_ess(peer_summary) / peer["seconds"]
            peer_total_rate = get_min_ess(peer_summary) / (peer["seconds"] + peer["compile_seconds"])
            combined_mcse = np.hypot(summary["mcse"], peer_summary["mcse"])
            max_difference = ((summary["mean"] - peer_summary["mean"]).abs() / combined_mcse).max()
            print(
                f"| {label} | {peer['compile_seconds']:.1f} s | {peer['seconds']:.2f} s | {peer_rate:,.0f} "
                f"| x{ess_rate / peer_rate:.1f} | x{ess_rate / peer_total_rate:.0f} "
                f"| {max_difference:.1f} MCSE at most |"
            )
    print(f"\n{peer['versions']}.")


def main():
    rng = np.random.default_rng(0)
    study_probabilities = rng.dirichlet(np.ones(STUDY_COUNT))
    group = np.r_[
        np.arange(STUDY_COUNT), rng.choice(STUDY_COUNT, ROW_COUNT - STUDY_COUNT, p=study_probabilities)
    ]
    coefficients = np.r_[3, 0.2 * rng.standard_normal(len(ERROR_STDS))]
    x, y = simulate_data(rng, group, ERROR_STDS, coefficients, TAU, SIGMA)

    summary, seconds = measure_gibbs_sampler(x, y, group)
    min_ess = get_min_ess(summary)
    max_z_score = ((summary["mean"] - np.r_[coefficients, TAU, SIGMA]).abs() / summary["sd"]).max()
    print(f"Synthetic data: {ROW_COUNT} rows, {STUDY_COUNT} studies.")
    print("Four chains on one core; CPU seconds, with warm-up.")
    print(f"Gibbs: {seconds:.2f} s, least ESS {min_ess:,.0f}, {min_ess / seconds:,.0f} a second.")
    print(
        f"R-hat at most {summary['r_hat'].max():.4f}; true values within {max_z_score:.1f} posterior SDs.\n"
    )

    compare_with_pymc(x, y, group)

    p_values = compute_rank_p_values(SIMULATION_COUNT, [1, 1, 2, 3, 3, 5, 8, 12], np.array([0.5, 0.25, 0]))
    print(
        f"Calibration over {SIMULATION_COUNT:,} simulations: p-values of "
        f"uniform ranks {p_values.round(2).tolist()}."
    )


if __name__ == "__main__":
    main()
