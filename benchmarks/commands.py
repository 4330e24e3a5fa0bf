"""Time every command, from the command line and from Python, at a typical size and at ten times that.

    python -m benchmarks.commands [--baseline DIRECTORY] [--rows N ...] [--python WHICH] [NAME ...]

The data is SYNTHETIC. A command-line time covers the whole process. A Python time is that of one call in a
new process: it includes saving the result, and excludes importing the public API. With `--baseline`, another
version runs each command directly before this one, on results that it wrote itself.
"""

import argparse
import compileall
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.measure import FRPCURATE_COMMAND, PROJECT_ROOT, Timing, measure_command
from benchmarks.synthetic import generate_synthetic_beams

ROW_COUNTS = (400, 4_000)
# The percentage of each source's rows that are also in the other source.
OVERLAP_PERCENT = 40
# For `apply`, one row in this many has an impossible value, and so a finding to answer.
ROWS_PER_FAULT = 20
STUDY_YAML = """
sources: [{file: a.csv, schema: frp-shear}, {file: b.csv, schema: frp-shear}]
evaluate: {learners: [ridge], regimes: [pooled]}
fit: {learner: ridge}
publish: {}
"""
EQUATION = "own=k * bw * d * (Ef * rho_f)^n"
PYTHON_SCRIPT = """
import time
import frpcurate as fc
for name in fc.__all__:
    getattr(fc, name)
start = time.perf_counter()
{statement}
print(time.perf_counter() - start)
"""


class Benchmark(NamedTuple):
    """One row of the table. Paths are relative to the directory that holds the inputs."""

    arguments: str
    """The command line. `{out}` is the output directory, which is the benchmark's name."""
    statement: str
    """The same work in Python."""
    prerequisites: tuple[str, ...] = ()
    """The entries of `BENCHMARKS` or `SETUP_COMMANDS` whose outputs it reads."""


BENCHMARKS = {
    "audit": Benchmark(
        "audit a.csv --schema frp-shear --out {out}", "fc.audit('a.csv', schema='frp-shear').save(out)"
    ),
    "audit-draft": Benchmark("audit a.csv --out {out}", "fc.audit('a.csv').save(out)"),
    "apply": Benchmark(
        "apply answers.csv --rules command.yaml",
        "fc.apply('answers.csv', rules='python.yaml')",
        ("audit-faulty",),
    ),
    "compare": Benchmark("compare a.csv b.csv --out {out}", "fc.compare('a.csv', 'b.csv').save(out)"),
    "merge": Benchmark(
        "merge audit audit-b --out {out}", "fc.merge('audit', 'audit-b').save(out)", ("audit", "audit-b")
    ),
    "evaluate": Benchmark(
        "evaluate audit --learners ridge,xgboost --out {out}",
        "fc.evaluate('audit', learners='ridge,xgboost').save(out)",
        ("audit",),
    ),
    "calibrate": Benchmark(
        f"calibrate audit --equation '{EQUATION}' --coefficient k=0.0001 --coefficient n=0.5 --out {{out}}",
        f"fc.calibrate('audit', '{EQUATION}', coefficients=dict(k=0.0001, n=0.5)).save(out)",
        ("audit",),
    ),
    "fit": Benchmark("fit audit --out {out}", "fc.fit('audit').save(out)", ("audit",)),
    "predict": Benchmark("predict fit b.csv --out {out}", "fc.predict('fit', 'b.csv').save(out)", ("fit",)),
    "explain": Benchmark("explain fit --out {out}", "fc.explain('fit').save(out)", ("fit",)),
    "publish": Benchmark("publish audit --out {out}", "fc.publish('audit').save(out)", ("audit",)),
    "verify": Benchmark(
        "verify audit --source a.csv --out {out}", "fc.verify('audit', source='a.csv').save(out)", ("audit",)
    ),
    "run": Benchmark("run study.yaml --out {out}", "fc.run('study.yaml', out)"),
    "demo": Benchmark("demo --out {out}", "fc.demo(out)"),
}
SETUP_COMMANDS = {
    "audit-b": "audit b.csv --schema frp-shear --out {out}",
    "audit-faulty": "audit faulty.csv --rules command.yaml --out {out}",
}


@dataclass
class Installation:
    """One version of frpcurate in `source_directory`, with its own `directory` of inputs and results."""

    source_directory: Path
    directory: Path

    def write_inputs(self, row_count: int) -> None:
        """Write two overlapping sources of `row_count` rows, and the other input files."""
        self.directory.mkdir()
        table = generate_synthetic_beams(2 * row_count - row_count * OVERLAP_PERCENT // 100)
        source = table[:row_count]
        source.to_csv(self.directory / "a.csv", index=False)
        table[-row_count:].to_csv(self.directory / "b.csv", index=False)
        faulty_strength = source["fc"].mask(source.index % ROWS_PER_FAULT == 0, -source["fc"])
        source.assign(fc=faulty_strength).to_csv(self.directory / "faulty.csv", index=False)
        (self.directory / "study.yaml").write_text(STUDY_YAML)
        for name in ("command.yaml", "python.yaml"):
            (self.directory / name).write_text("schema: frp-shear\n")

    def has_command(self, name: str) -> bool:
        """Return whether this version has the command of the benchmark `name`."""
        command_name = BENCHMARKS[name].arguments.split()[0]
        process = subprocess.run(
            self._wrap([*FRPCURATE_COMMAND, command_name, "--help"]), capture_output=True
        )
        return process.returncode == 0

    def time_command(self, name: str) -> Timing:
        """Run the benchmark or setup command `name`, after any prerequisite that has not run."""
        for prerequisite in BENCHMARKS[name].prerequisites if name in BENCHMARKS else ():
            if not (self.directory / prerequisite).exists():
                self.time_command(prerequisite)
        if name == "apply":
            findings = pd.read_csv(self.directory / "audit-faulty/findings.csv").query("severity == 'error'")
            answers = findings.assign(decision="exclude", reason="The strength is negative.")
            answers.to_csv(self.directory / "answers.csv", index=False)
        arguments = SETUP_COMMANDS.get(name) or BENCHMARKS[name].arguments
        with chdir(self.directory):
            return measure_command(self._wrap([*FRPCURATE_COMMAND, *shlex.split(arguments.format(out=name))]))

    def time_python(self, name: str) -> float:
        """Return the seconds of the Python call of the benchmark `name`, whose command has run."""
        script = f"out = 'python-{name}'" + PYTHON_SCRIPT.format(statement=BENCHMARKS[name].statement)
        command = self._wrap([sys.executable, "-c", script])
        process = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(f"{name} failed in Python:\n{process.stderr}")
        return float(process.stdout.splitlines()[-1])

    def _wrap(self, command: Sequence[str]) -> list[str]:
        """Return `command` with this version first on the import path."""
        return ["env", f"PYTHONPATH={self.source_directory}", *command]


def find_source_directory(path: str) -> Path:
    """Return the directory with the package `frpcurate`: `path` itself, or its `src` if it is a checkout."""
    for directory in (Path(path, "src"), Path(path)):
        if (directory / "frpcurate" / "__init__.py").is_file():
            return directory.resolve()
    raise argparse.ArgumentTypeError(f"{path} holds neither frpcurate nor src/frpcurate")


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", choices=list(BENCHMARKS), help="the default is all")
    parser.add_argument(
        "--baseline",
        type=find_source_directory,
        metavar="DIRECTORY",
        help="a checkout or a site-packages directory with the version to compare with",
    )
    parser.add_argument("--rows", type=int, action="append", metavar="N", help="repeat for more sizes")
    parser.add_argument(
        "--python",
        choices=["none", "current", "both"],
        default="current",
        help="the versions whose Python calls are timed",
    )
    return parser.parse_args()


def measure_row(name: str, current: Installation, baseline: Installation | None, python: str) -> list[str]:
    """Return the table cells of the benchmark `name`. `python` names the versions to time in Python."""
    baseline_timing = baseline.time_command(name) if baseline and baseline.has_command(name) else None
    timing = current.time_command(name)
    cells = [f"{timing.seconds:.1f} s", f"{timing.cpu_seconds:.1f} s", f"{timing.peak_mb:.0f} MB"]
    cells.append("" if python == "none" else f"{current.time_python(name):.2f} s")
    if baseline and baseline_timing:
        cells.append(f"{baseline_timing.seconds:.1f} s")
        cells.append(f"{timing.seconds / baseline_timing.seconds:.2f}")
        cells.append(f"{baseline.time_python(name):.2f} s" if python == "both" else "")
    elif baseline:
        cells += ["no such command", "", ""]
    return cells


def print_row(cells: Sequence[str]) -> None:
    """Print `cells` as a row of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Print the timings of the selected benchmarks at each size as a Markdown table."""
    arguments = parse_arguments()
    # Otherwise the first command to import a module would pay for compiling it.
    for source_directory in filter(None, [PROJECT_ROOT / "src", arguments.baseline]):
        compileall.compile_dir(source_directory / "frpcurate", quiet=1)
    headers = ["Command", "Rows", "Command line", "CPU", "Peak memory", "Python"]
    if arguments.baseline:
        headers += ["Baseline", "Ratio", "Baseline, Python"]
    print_row(headers)
    print_row(["---"] * len(headers))
    for size_index, row_count in enumerate(arguments.rows or ROW_COUNTS):
        with tempfile.TemporaryDirectory() as directory:
            current = Installation(PROJECT_ROOT / "src", Path(directory, "current"))
            baseline = arguments.baseline and Installation(arguments.baseline, Path(directory, "baseline"))
            for installation in filter(None, [current, baseline]):
                installation.write_inputs(row_count)
            for name in BENCHMARKS:
                # The demo has its own data, so it runs once.
                is_repeat = name == "demo" and size_index > 0
                if name in (arguments.names or BENCHMARKS) and not is_repeat:
                    size = "bundled" if name == "demo" else f"{row_count:,}"
                    print_row([name, size, *measure_row(name, current, baseline, arguments.python)])


if __name__ == "__main__":
    main()
