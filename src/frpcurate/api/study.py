"""Run a whole study from its file."""

import shutil
import sys
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from frpcurate.api.study_pipeline import StudyPipeline
from frpcurate.api.study_plan import STUDIES_DIRECTORY, read_study_plan
from frpcurate.config.files import PathOrName, list_bundled_files
from frpcurate.core.workers import use_workers
from frpcurate.curation.certification.directory import load_certified_or_audit
from frpcurate.reports.page import Page
from frpcurate.reports.study import build_study_page
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.steps import Step, StepRunner


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult:
    """The result of `run`. `folder` is the output directory, with a subdirectory for each of `steps`."""

    folder: Path
    steps: tuple[Step, ...]
    _page: Page

    @property
    def passed(self) -> bool:
        """Return whether every source was certified and every model was fitted."""
        return all(
            step.summary.get("certified", True) and step.summary.get("passed", True) for step in self.steps
        )

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        steps = {step.name: {"reused": step.reused, **step.summary} for step in self.steps}
        return {
            "title": self._page.title,
            "passed": self.passed,
            "synthetic": self._page.synthetic,
            "steps": steps,
        }

    def __repr__(self) -> str:
        return f"<Study {self._page.title!r}: {len(self.steps)} steps in {str(self.folder)!r}>"

    def _repr_html_(self) -> str:
        return self._page.render_iframe()


def run(study: PathOrName, out: str | PathLike[str] | None = None, *, jobs: int = -1) -> StudyResult:
    r"""Run the steps of a study file, reusing those whose inputs are unchanged.

    Parameters
    ----------
    study : str or path
        A study file, or the name of a bundled study.
    out : str or path, optional
        The output directory. Defaults to one under `reports/`.
    jobs : int, default -1
        The number of processes; -1 is one per core.

    Returns
    -------
    StudyResult
        The finished steps, which are already written to `out`.

    Raises
    ------
    ConfigError
        If the study file is invalid. No step has run by then.

    Examples
    --------
    >>> from pathlib import Path
    >>> source = {"file": str(example("shear-b")), "rules": "shear-b", "quarantine": True}
    >>> _ = Path("study.yaml").write_text(f"sources: [{source}]\nevaluate: []\nfit: []")
    >>> [step.kind for step in run("study.yaml", "results").steps]
    ['audit']
    """
    plan = read_study_plan(study)
    output_directory = Path(out) if out else Path("reports") / plan.path.stem
    resolved_directory = output_directory.resolve()
    checkpoint_directory = resolved_directory.parent / f".{resolved_directory.name}.unfinished"
    with write_directory_atomically(output_directory, ResultKind.STUDY, plan.files) as staging_directory:
        runner = StepRunner(output_directory, staging_directory, checkpoint_directory, _print_progress)
        with use_workers(jobs, [__name__]):
            steps = StudyPipeline(plan, runner, jobs).run_steps()
        audit_directories = [staging_directory / step.name for step in steps if step.kind == "audit"]
        sources = [load_certified_or_audit(directory) for directory in audit_directories]
        page = build_study_page(plan.study.title or plan.path.stem, sources, steps)
        page.save(staging_directory / "index.html")
    shutil.rmtree(checkpoint_directory, ignore_errors=True)
    return StudyResult(output_directory, tuple(steps), page)


def demo(out: str | PathLike[str] | None = None, *, jobs: int = -1) -> StudyResult:
    """Run a quick study on the bundled synthetic databases.

    Parameters
    ----------
    out : str or path, optional
        The output directory. Defaults to one under `reports/`.
    jobs : int, default -1
        The number of processes; -1 is one per core.

    Returns
    -------
    StudyResult
        The finished steps, which are already written to `out`.
    """
    return run(list_bundled_files(STUDIES_DIRECTORY)["demo"], out, jobs=jobs)


def _print_progress(message: str) -> None:
    """Write `message` to standard error in one call, so that lines of two processes do not mix."""
    sys.stderr.write(f"{message}\n")
