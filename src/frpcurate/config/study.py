"""A study file: the configuration of every step, from raw files to a data package."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigModel, Text, Texts, ensure_list
from frpcurate.config.licences import normalize_licence
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.seeds import MAX_SEED

# Every pair of sources is compared, so the work grows with the square of their number.
MAX_SOURCE_COUNT = 20


class SourceConfig(ConfigModel):
    """One database, and how to audit it."""

    file: Text
    """The path of the database, relative to the study file."""
    rules: Text | None = None
    """A rule file's path, or a bundled one's name."""
    schema_name: Text | None = Field(default=None, alias="schema")
    """Instead of rules, for a file whose headers are the schema's column names."""
    quarantine: bool = False
    """Set failing rows aside, and certify the rest."""
    papers: Text | None = None
    """A directory of PDF files to check the cells against, relative to the study file."""


class SelectionConfig(ConfigModel):
    """The rows and the result that a modelling step uses."""

    where: Text | None = None
    """A condition that selects the rows."""
    target: Text | None = None
    """A result to predict instead of the schema's target."""


class EvaluationConfig(SelectionConfig):
    """One run of `evaluate`: on both sources where there are two, and on their merge where there are more."""

    learners: Texts | None = None
    """The default is that of `evaluate`."""
    equations: dict[str, Text] = Field(default={})
    """Own equations by name, which are scored in addition to `learners`."""
    by: Text | None = None
    """A column for each of whose levels the scores are also given."""
    regimes: Texts | None = None
    """The default is that of `evaluate`."""
    tuning: Literal["grid", "bayes"] = "grid"
    """How hyperparameters are searched."""
    folds: int = Field(default=5, ge=2)
    """Folds of the regimes `random`, `grouped` and `pooled`."""
    repeats: int = Field(default=10, ge=1)
    """Splits of the regime `holdout`."""


class CalibrationConfig(SelectionConfig):
    """One run of `calibrate`, on the merged data."""

    equation: Text
    """The name of an equation of the schema, or `NAME=EXPRESSION`."""
    coefficients: dict[str, float] = Field(default={})
    """The start value of each coefficient."""
    variation: dict[str, float] = Field(default={})
    """The coefficient of variation of some inputs."""


class ModelConfig(SelectionConfig):
    """One model, fitted on the merged data."""

    learner: Text | None = None
    """The learner's name. The default is the one equation in `equations`, or else `recommended`."""
    equations: dict[str, Text] = Field(default={})
    """Own equations by name."""
    tuning: Literal["grid", "bayes"] = "grid"
    """How hyperparameters are searched."""
    explain: bool = True
    """Explain the model too."""


def _validate_licence(licence: str) -> str:
    """Check `licence` when the file is read, so that a study does not fail at its last step."""
    try:
        return normalize_licence(licence)
    except FrpcurateError as error:
        raise ValueError(str(error).removesuffix(".")) from None


class PackageConfig(ConfigModel):
    """The data package."""

    title: Text | None = None
    """The default is the study's."""
    licence: Annotated[Text, AfterValidator(_validate_licence)] | None = None
    """An SPDX identifier, such as CC-BY-4.0."""
    authors: Texts = ()
    """The compilers, each as "Family, Given" or an organization's name, with any ORCID iD after it."""
    version: Text | None = None
    """The version of the dataset. The default is 1.0.0."""
    date: Text | None = None
    """The date of release, as YYYY-MM-DD. The default is the day on which the package is written."""
    doi: Text | None = None
    """The DOI that the repository reserved for the dataset."""
    include_excluded: bool = False
    """Also publish the values of the rows that a decision or rule excludes."""


class StudyConfig(ConfigModel):
    """A whole study."""

    format: int = Field(default=CONFIG_FORMAT_VERSION, ge=1)
    """The version of this file format."""
    title: Text = ""
    """The heading of the study's index."""
    sources: tuple[SourceConfig, ...] = Field(min_length=1, max_length=MAX_SOURCE_COUNT)
    """Two or more are compared and merged. Where they disagree, the earlier wins."""
    compare_raw: bool = False
    """Also compare the files as they are, with no rules, which recovers codes that one leaves unexplained."""
    decisions: Text | None = None
    """A file of decisions on uncertain pairs, which the comparison and the merge apply."""
    evaluate: Annotated[
        tuple[EvaluationConfig, ...],
        BeforeValidator(ensure_list, json_schema_input_type=EvaluationConfig | list[EvaluationConfig]),
    ] = (EvaluationConfig(),)
    """One evaluation or a list of them. `[]` runs none."""
    calibrate: Annotated[
        tuple[CalibrationConfig, ...],
        BeforeValidator(ensure_list, json_schema_input_type=CalibrationConfig | list[CalibrationConfig]),
    ] = ()
    """One calibration or a list of them."""
    fit: Annotated[
        tuple[ModelConfig, ...],
        BeforeValidator(ensure_list, json_schema_input_type=ModelConfig | list[ModelConfig]),
    ] = (ModelConfig(),)
    """One model or a list of them. `[]` fits none."""
    publish: PackageConfig | None = None
    """Write a data package too. `{}` takes the defaults."""
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    """Seeds every split and learner."""
