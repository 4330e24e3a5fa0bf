"""Define the fixtures and the Hypothesis profile that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams as synthetic_beams
from frpcurate.cli.app import app

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"

# The default job count is then 1, so that only a test that asks for workers pays for their start.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cli():
    """Return a function that runs a command in-process. Its result has exit_code, stdout and stderr."""

    def run_command(*arguments):
        return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)

    return run_command


@pytest.fixture(scope="session")
def shared():
    """Return the directory of the public databases, or skip the test if it does not exist."""
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("the public test databases are not in ../shared")
    return SHARED_DIRECTORY


@pytest.fixture(scope="session")
def shear_a():
    """Return the certified data of the bundled example `shear-a`."""
    return fc.audit(fc.example("shear-a"), rules="shear-a").certify(quarantine=True)


@pytest.fixture(scope="session")
def shear_b():
    """Return the certified data of the bundled example `shear-b`."""
    return fc.audit(fc.example("shear-b"), rules="shear-b").certify(quarantine=True)


@pytest.fixture
def beams():
    """Return 12 valid synthetic beams with the columns of the schema `frp-shear`."""
    return synthetic_beams(12)


@pytest.fixture
def write(tmp_path):
    """Return a function that writes text, bytes or a DataFrame under `tmp_path` and returns the path."""

    def write_file(name, content):
        path = tmp_path / name
        if hasattr(content, "to_csv"):
            content = content.to_csv(index=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
