"""The steps of a study, their order, and the inputs on which each cached result depends."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from frpcurate.api.audit import audit
from frpcurate.api.study_plan import PlannedSource, StudyPlan, can_evaluate_two_sources
from frpcurate.config.study import CalibrationConfig, EvaluationConfig, ModelConfig, PackageConfig
from frpcurate.core.workers import run_tasks
from frpcurate.curation.certification.directory import CERTIFICATE_FILE
from frpcurate.storage.hashes import hash_file
from frpcurate.storage.steps import Step, StepRunner, StepSummary
lazy from frpcurate.api.calibrate import calibrate
lazy from frpcurate.api.compare import compare
lazy from frpcurate.api.evaluate import evaluate
lazy from frpcurate.api.explain import explain
lazy from frpcurate.api.fit import NotConvergedError, fit, select_learner
lazy from frpcurate.api.merge import merge
lazy from frpcurate.api.publish import publish
lazy from frpcurate.curation.source_checking.library import compute_directory_key

# Comparisons and evaluations depend only on these files, so a reworded rule file does not invalidate them.
AUDIT_CONTENT_FILES = (
    "audit.json",
    "cells.parquet",
    "schema.yaml",
    "findings.csv",
    "ledger.csv",
    "source-check.csv",
)
MAX_STEP_LABEL_LENGTH = 60  # characters of a source or learner name in a directory name
DISPLAY_ORDER = ("audit", "comparison", "merge", "evaluation", "calibration", "model", "package")
RAW_COMPARISON_NAME = "comparison-raw"

# Runs some steps, each of which depends on those before it.
type Branch = Callable[[], list[Step]]


@dataclass(frozen=True)
class StudyPipeline:
    """Runs the steps of `plan`. Each step reads the directories that earlier steps wrote.

    Independent steps run at the same time. Evaluations come first in each call of `_run_branches`, which
    keeps them in this process, where they can use every worker that is free.
    """

    plan: StudyPlan
    runner: StepRunner
    jobs: int

    def run_steps(self) -> list[Step]:
        """Run all steps, and return them by kind. An uncertified source ends the run early."""
        branches = [self._run_from_audits]
        if self.plan.study.compare_raw and len(self.plan.sources) > 1:
            branches.append(self._compare_raw_files)
        return sorted(_run_branches(branches), key=_get_display_rank)

    def _run_from_audits(self) -> list[Step]:
        """Audit the sources, and run all steps that depend on the audits."""
        sources = self.plan.sources
        names = _choose_step_names("audit", [source.name for source in sources])
        audits = run_tasks([partial(self._audit_source, *pair) for pair in zip(sources, names, strict=True)])
        directories = list(map(self._get_directory, audits))
        branches: list[Branch] = []
        if all(map(_is_certified, directories)):
            branches.append(partial(self._run_from_certified, directories))
        if len(directories) > 1:
            branches.append(partial(self._compare_audits, directories))
        return [*audits, *_run_branches(branches)]

    def _run_from_certified(self, audit_directories: list[Path]) -> list[Step]:
        """Merge the certified `audit_directories`, and run all steps that depend on certified data."""
        study = self.plan.study
        merges = [self._merge_sources(audit_directories)] if len(audit_directories) > 1 else []
        data_directory = self._get_directory(merges[0]) if merges else audit_directories[0]
        evaluated_directories = audit_directories if can_evaluate_two_sources(study) else [data_directory]
        branches: list[Branch] = []
        if study.evaluate or study.publish:
            branches.append(partial(self._evaluate_and_publish, evaluated_directories, data_directory))

        learners = [str(select_learner(config.learner, config.equations)) for config in study.fit]
        model_names = _choose_step_names("model", learners)
        for config, learner, name in zip(study.fit, learners, model_names, strict=True):
            branches.append(partial(self._fit_and_explain, config, learner, name, data_directory))
        equations = [config.equation.partition("=")[0] for config in study.calibrate]
        for calibration, name in zip(
            study.calibrate, _choose_step_names("calibration", equations), strict=True
        ):
            branches.append(partial(self._calibrate_equation, calibration, name, data_directory))
        return [*merges, *_run_branches(branches)]

    def _run_step(self, kind: str, name: str, inputs: object, compute: Callable[[], Any]) -> Step:
        """Save the result of `compute` as the step `name`, unless one is cached for `inputs`."""

        def save_result(directory: Path) -> StepSummary:
            result = compute()
            result.save(directory)
            summary: StepSummary = result.summary()
            return summary

        return self.runner.run_step(kind, name, inputs, save_result)

    def _get_directory(self, step: Step) -> Path:
        return self.runner.staging_directory / step.name

    def _hash_decisions(self) -> str | None:
        return hash_file(self.plan.decisions) if self.plan.decisions else None

    def _audit_source(self, source: PlannedSource, name: str) -> Step:
        inputs = [source.file.name, source.quarantine, [hash_file(path) for path in source.files]]
        if source.papers:
            inputs.append(compute_directory_key(source.papers))
        compute = partial(
            audit,
            source.file,
            rules=source.rules,
            schema=source.schema,
            quarantine=source.quarantine,
            papers=source.papers,
        )
        return self._run_step("audit", name, inputs, compute)

    def _compare_raw_files(self) -> list[Step]:
        files = [source.file for source in self.plan.sources]
        file_hashes = [(file.name, hash_file(file)) for file in files]
        return [self._run_step("comparison", RAW_COMPARISON_NAME, file_hashes, partial(compare, *files))]

    def _compare_audits(self, directories: list[Path]) -> list[Step]:
        inputs = [_hash_audit_contents(directories), self._hash_decisions()]
        compute = partial(compare, *directories, decisions=self.plan.decisions)
        return [self._run_step("comparison", "comparison", inputs, compute)]

    def _merge_sources(self, directories: list[Path]) -> Step:
        certificate_hashes = [hash_file(directory / CERTIFICATE_FILE) for directory in directories]
        compute = partial(merge, *directories, decisions=self.plan.decisions)
        return self._run_step("merge", "merge", [certificate_hashes, self._hash_decisions()], compute)

    def _evaluate_and_publish(self, evaluated_directories: list[Path], data_directory: Path) -> list[Step]:
        study = self.plan.study
        names = _choose_step_names("evaluation", [""] * len(study.evaluate))
        evaluations = [
            self._evaluate_learners(config, name, evaluated_directories)
            for config, name in zip(study.evaluate, names, strict=True)
        ]
        packages = [self._publish_data(study.publish, data_directory, evaluations)] if study.publish else []
        return [*evaluations, *packages]

    def _evaluate_learners(self, config: EvaluationConfig, name: str, directories: list[Path]) -> Step:
        options: dict[str, Any] = config.model_dump() | {"seed": self.plan.study.seed}
        checkpoint = self.runner.checkpoint_directory / "fits"
        compute = partial(evaluate, directories, **options, jobs=self.jobs, checkpoint=checkpoint)
        return self._run_step("evaluation", name, [_hash_audit_contents(directories), options], compute)

    def _calibrate_equation(self, config: CalibrationConfig, name: str, data_directory: Path) -> list[Step]:
        options: dict[str, Any] = config.model_dump() | {"seed": self.plan.study.seed}
        inputs = [hash_file(data_directory / CERTIFICATE_FILE), options]
        return [self._run_step("calibration", name, inputs, partial(calibrate, data_directory, **options))]

    def _fit_and_explain(
        self, config: ModelConfig, learner: str, name: str, data_directory: Path
    ) -> list[Step]:
        options: dict[str, Any] = config.model_dump(exclude={"explain"})
        options |= {"learner": learner, "seed": self.plan.study.seed}
        inputs = [hash_file(data_directory / CERTIFICATE_FILE), options]

        def save_model(directory: Path) -> StepSummary:
            try:
                model = fit(data_directory, **options)
            except NotConvergedError as error:
                error.save(directory)
                return {"passed": False, "learner": learner, "failure": str(error)}
            model.save(directory)
            return model.summary()

        model_step = self.runner.run_step("model", name, inputs, save_model)
        if not config.explain or not model_step.summary["passed"]:
            return [model_step]
        explanation_name = f"explanation{name.removeprefix('model')}"
        compute = partial(explain, self._get_directory(model_step))
        return [model_step, self._run_step("explanation", explanation_name, inputs, compute)]

    def _publish_data(self, config: PackageConfig, data_directory: Path, evaluations: list[Step]) -> Step:
        options: dict[str, Any] = config.model_dump() | {"title": config.title or self.plan.study.title}
        evaluation_keys = [step.cache_key for step in evaluations]
        inputs = [hash_file(data_directory / CERTIFICATE_FILE), evaluation_keys, options]
        directories = list(map(self._get_directory, evaluations))
        compute = partial(publish, data_directory, evaluations=directories, **options)
        return self._run_step("package", "package", inputs, compute)


def _run_branches(branches: Sequence[Branch]) -> list[Step]:
    """Run the independent `branches`, and return all their steps."""
    return [step for steps in run_tasks(branches) for step in steps]


def _get_display_rank(step: Step) -> tuple[int, bool]:
    """Return the sort key of `step` in the index. An explanation stays next to its model."""
    kind = "model" if step.kind == "explanation" else step.kind
    return DISPLAY_ORDER.index(kind), step.name != RAW_COMPARISON_NAME


def _choose_step_names(kind: str, labels: Sequence[str]) -> list[str]:
    """Return a slug of `kind` and each of `labels`, with a numeric suffix if an earlier one has that name."""
    names: list[str] = []
    for label in labels:
        slug = re.sub(r"\W+", "-", f"{kind} {label[:MAX_STEP_LABEL_LENGTH]}".lower()).strip("-")
        name = slug
        suffix = 1
        while name in names:
            suffix += 1
            name = f"{slug}-{suffix}"
        names.append(name)
    return names


def _is_certified(directory: Path) -> bool:
    return (directory / CERTIFICATE_FILE).exists()


def _hash_audit_contents(directories: list[Path]) -> list[object]:
    """Return, for each audit directory, whether it is certified and the hashes of its content files."""
    return [
        [
            _is_certified(directory),
            *(hash_file(directory / name) for name in AUDIT_CONTENT_FILES if (directory / name).exists()),
        ]
        for directory in directories
    ]
