"""Validate a study file and resolve its paths, before any step runs."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from frpcurate.config.documents import read_document
from frpcurate.config.fields import ConfigErrorDetail
from frpcurate.config.files import PathOrName, find_config_file, read_rules
from frpcurate.config.schema import Schema
from frpcurate.config.study import SourceConfig, StudyConfig
from frpcurate.core.errors import FrpcurateError, suggest_choices
lazy from frpcurate.modeling.evaluation.cases import REGIMES, TWO_SOURCE_REGIMES
lazy from frpcurate.modeling.learners import LEARNERS

STUDIES_DIRECTORY = "data/studies"
MAX_SUGGESTED_NAMES = 20  # learners or regimes listed in an error message


@dataclass(frozen=True)
class PlannedSource:
    """A source of a study, with resolved paths."""

    name: str
    file: Path
    rules: Path | None
    schema: Path | None
    quarantine: bool
    files: tuple[Path, ...]
    """All input files of the audit."""
    papers: Path | None = None


@dataclass(frozen=True)
class StudyPlan:
    """A validated study file, with resolved paths."""

    path: Path
    study: StudyConfig
    sources: tuple[PlannedSource, ...]
    decisions: Path | None

    @property
    def files(self) -> list[Path]:
        """Return all input files of the study."""
        return [
            self.path,
            *filter(None, [self.decisions]),
            *(path for source in self.sources for path in source.files),
        ]


def read_study_plan(name: PathOrName) -> StudyPlan:
    """Read the study file or bundled study `name`, and raise one error that lists all its problems."""
    path = find_config_file(name, STUDIES_DIRECTORY)
    document = read_document(path, StudyConfig)
    study = document.value
    errors = []
    sources = []
    for index, source_config in enumerate(study.sources):
        try:
            source = _resolve_source(source_config, path.parent)
            sources.append(_add_papers(source, source_config, path.parent))
        except FrpcurateError as error:
            errors.append(ConfigErrorDetail(("sources", index), str(error)))
    errors += _find_modeling_errors(study, _list_schema_equations(sources))
    decisions = path.parent / study.decisions if study.decisions else None
    if decisions and not decisions.is_file():
        errors.append(ConfigErrorDetail(("decisions",), _describe_missing_file(decisions)))
    document.raise_for_errors(errors)
    return StudyPlan(path, study, tuple(sources), decisions)


def _describe_missing_file(path: Path) -> str:
    return f"{path} is not a file. Paths are relative to the study file's directory."


def _resolve_source(config: SourceConfig, base_directory: Path) -> PlannedSource:
    """Resolve the paths in `config` against `base_directory`."""
    file = base_directory / config.file
    if not file.is_file():
        raise FrpcurateError(_describe_missing_file(file))
    if config.rules and config.schema_name:
        raise FrpcurateError("set `rules` or `schema`, not both: a rule file names its schema.")
    if config.rules:
        rules_path = find_config_file(config.rules, "rules", base_directory)
        rules = read_rules(rules_path).value
        schema_path = find_config_file(rules.schema_name, "schemas", rules_path.parent)
        name = rules.source.name or file.stem
        return PlannedSource(name, file, rules_path, None, config.quarantine, (file, rules_path, schema_path))
    if config.schema_name:
        schema_path = find_config_file(config.schema_name, "schemas", base_directory)
        return PlannedSource(file.stem, file, None, schema_path, config.quarantine, (file, schema_path))
    return PlannedSource(file.stem, file, None, None, config.quarantine, (file,))


def _add_papers(source: PlannedSource, config: SourceConfig, base_directory: Path) -> PlannedSource:
    """Return `source` with the papers directory of `config`, if it names one."""
    if not config.papers:
        return source
    directory = base_directory / config.papers
    if not directory.is_dir():
        raise FrpcurateError(
            f"{directory} is not a directory. Paths are relative to the study file's directory."
        )
    return replace(source, papers=directory)


def _list_schema_equations(sources: Iterable[PlannedSource]) -> list[str]:
    """Return the names of the own equations in the schemas of `sources`."""
    schema_paths = {source.files[-1] for source in sources if source.rules or source.schema}
    return [name for path in schema_paths for name in read_document(path, Schema).value.model.own_equations]


def _find_modeling_errors(study: StudyConfig, schema_equations: Sequence[str]) -> Iterator[ConfigErrorDetail]:
    """Yield an error for each unknown learner or regime, and for regimes that the sources cannot support."""
    for index, model in enumerate(study.fit):
        learners = [*LEARNERS, *schema_equations, *model.equations]
        yield from _find_unknown_names(("fit", index, "learner"), filter(None, [model.learner]), learners)
    for index, evaluation in enumerate(study.evaluate):
        regimes = evaluation.regimes or ()
        if not can_evaluate_two_sources(study) and set(regimes) & set(TWO_SOURCE_REGIMES):
            message = f"{', '.join(TWO_SOURCE_REGIMES)} need two sources and no `decisions`."
            yield ConfigErrorDetail(("evaluate", index, "regimes"), message)
        learners = [*LEARNERS, *schema_equations, *evaluation.equations]
        yield from _find_unknown_names(("evaluate", index, "learners"), evaluation.learners or (), learners)
        yield from _find_unknown_names(("evaluate", index, "regimes"), regimes, REGIMES)


def _find_unknown_names(
    key_path: tuple[str, int, str], names: Iterable[str], choices: Collection[str]
) -> Iterator[ConfigErrorDetail]:
    for name in names:
        if name.casefold() not in map(str.casefold, choices):
            suggestion = suggest_choices(name, choices, MAX_SUGGESTED_NAMES)
            yield ConfigErrorDetail(key_path, f"{name!r} is not known. {suggestion}")


def can_evaluate_two_sources(study: StudyConfig) -> bool:
    """Return whether the sources of `study` are evaluated as a pair, and not as their merge.

    The two-source regimes match the specimens again, which would ignore the user's `decisions`.
    """
    return len(study.sources) == 2 and not study.decisions
