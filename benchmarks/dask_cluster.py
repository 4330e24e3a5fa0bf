"""Check that an evaluation gives identical results in one process, on all cores and on a Dask cluster.

Usage: python -m benchmarks.dask_cluster
The cluster is local. Dask is installed under .peers/, because frpcurate does not depend on it.
"""

import sys
import time
from collections import Counter

import joblib

import frpcurate as fc
from benchmarks.measure import ensure_peer_environment

LEARNERS = "ridge,svr,xgboost-monotone,recommended"
FOLD_COUNT = 3
WORKER_COUNT = 2
LOOPBACK_HOST = "127.0.0.1"


def time_evaluation(data: fc.Certified, jobs: int) -> tuple[fc.Evaluation, float]:
    """Evaluate `LEARNERS` on `data` with `jobs` workers. Return the result and the elapsed seconds."""
    start = time.perf_counter()
    result = fc.evaluate(data, learners=LEARNERS, regimes="grouped", folds=FOLD_COUNT, jobs=jobs)
    return result, time.perf_counter() - start


def time_cluster_evaluation(data: fc.Certified) -> tuple[fc.Evaluation, float, list[int]]:
    """Evaluate `data` on a local cluster. Return the result, the seconds and each worker's task count."""
    environment_directory = ensure_peer_environment("dask", "distributed").parents[1]
    # Appended, so that the project's packages take precedence. The workers inherit sys.path.
    sys.path.append(str(next(environment_directory.glob("lib/python*/site-packages"))))
    from distributed import Client, LocalCluster, get_task_stream

    addresses = {
        "host": LOOPBACK_HOST,
        "dashboard_address": f"{LOOPBACK_HOST}:0",
        "worker_dashboard_address": f"{LOOPBACK_HOST}:0",
    }
    with (
        LocalCluster(n_workers=WORKER_COUNT, threads_per_worker=1, **addresses) as cluster,
        Client(cluster),
        get_task_stream() as task_stream,
        joblib.parallel_config(backend="dask"),
    ):
        result, seconds = time_evaluation(data, jobs=-1)
    task_counts = Counter(task["worker"] for task in task_stream.data)
    return result, seconds, sorted(task_counts.values())


def main() -> None:
    """Print each backend's time. Exit with code 1 if a result differs or a Dask worker was idle."""
    data = fc.audit(fc.example("shear-a"), rules="shear-a").certify(quarantine=True)
    expected, serial_seconds = time_evaluation(data, jobs=1)
    runs = {"one process": (expected, serial_seconds)}
    runs[f"{joblib.cpu_count()} cores"] = time_evaluation(data, jobs=-1)
    cluster_result, cluster_seconds, task_counts = time_cluster_evaluation(data)
    runs[f"Dask, {WORKER_COUNT} workers"] = (cluster_result, cluster_seconds)

    print(f"Synthetic data: {len(data)} specimens; {LEARNERS}; {FOLD_COUNT} folds by study.")
    print(f"{'backend':18} {'seconds':>8}  equal to one process, bit for bit")
    all_equal = True
    for backend, (result, seconds) in runs.items():
        is_equal = result.predictions.equals(expected.predictions) and result.metrics.equals(expected.metrics)
        all_equal &= is_equal
        print(f"{backend:18} {seconds:8.1f}  {'yes' if is_equal else 'NO'}")
    print(f"Fits on each Dask worker: {task_counts}")
    if not all_equal or len(task_counts) < WORKER_COUNT:
        sys.exit(1)


if __name__ == "__main__":
    main()
