"""Test the pool of worker processes."""

import multiprocessing
import os
import time
from functools import partial
from pathlib import Path

import pytest

from frpcurate import FrpcurateError
from frpcurate.core.workers import run_tasks, use_workers
from tests.workers import TIMEOUT_SECONDS, wait_for_file


def test_tasks_run_in_the_calling_process_outside_a_block():
    assert run_tasks([os.getpid] * 3) == [os.getpid()] * 3
    assert run_tasks([]) == []


def test_a_worker_uses_the_callers_directory_and_starts_no_workers(tmp_path, monkeypatch):
    def run_nested_tasks():
        with use_workers(2):
            process_ids = run_tasks([os.getpid] * 2)
        Path("finished").touch()
        return process_ids

    monkeypatch.chdir(tmp_path)
    reported = []
    with use_workers(2):
        tasks = [partial(wait_for_file, tmp_path / "finished"), run_nested_tasks]
        results = run_tasks(tasks, on_result=reported.append)
    local_id, worker_ids = results
    assert local_id == os.getpid()
    assert worker_ids[0] == worker_ids[1] != local_id
    assert reported == results


def test_an_error_in_a_worker_reaches_the_caller(tmp_path):
    def raise_error():
        (tmp_path / "started").touch()
        raise FrpcurateError("invalid input")

    with use_workers(2), pytest.raises(FrpcurateError, match="invalid input"):
        run_tasks([partial(wait_for_file, tmp_path / "started"), raise_error])


def test_an_interrupt_ends_the_running_worker_and_the_next_block_gets_a_new_one(tmp_path):
    def block_worker():
        (tmp_path / "started").touch()
        time.sleep(TIMEOUT_SECONDS)
        (tmp_path / "late").touch()

    def interrupt_caller():
        wait_for_file(tmp_path / "started")
        raise KeyboardInterrupt

    with use_workers(2), pytest.raises(KeyboardInterrupt):
        run_tasks([interrupt_caller, block_worker])
    with use_workers(2):
        run_tasks([partial(wait_for_file, tmp_path / "restarted"), (tmp_path / "restarted").touch])
    assert not (tmp_path / "late").exists()


def test_an_error_that_a_task_handles_does_not_end_the_other_tasks(tmp_path):
    def block_worker(name):
        (tmp_path / name).touch()
        wait_for_file(tmp_path / "handled")
        return name

    def raise_error():
        wait_for_file(tmp_path / "outer")
        wait_for_file(tmp_path / "inner")
        raise FrpcurateError("no convergence")

    def handle_error():
        with pytest.raises(FrpcurateError, match="no convergence"):
            run_tasks([raise_error, partial(block_worker, "inner")])
        (tmp_path / "handled").touch()

    with use_workers(3):
        assert run_tasks([handle_error, partial(block_worker, "outer")]) == [None, "outer"]


def list_process_ids():
    with use_workers(2):
        return run_tasks([os.getpid] * 2)


def test_a_worker_of_the_users_own_pool_runs_all_tasks_itself():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        first_id, second_id = pool.apply(list_process_ids)
    assert first_id == second_id != os.getpid()


@pytest.mark.parametrize("jobs", [0, -2, 1.5])
def test_an_invalid_job_count_is_refused(jobs):
    with pytest.raises(FrpcurateError, match="--jobs"), use_workers(jobs):
        pass
