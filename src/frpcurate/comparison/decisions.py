"""Define the decisions file: the user's manual labels on pairs of rows, of studies and of columns."""

from pydantic import Field, model_validator

from frpcurate.comparison.row_selectors import SourceRowSelector
from frpcurate.config.fields import CONFIG_FORMAT_VERSION, ConfigModel, Text
from frpcurate.config.yaml_writer import Comments, dump_yaml

# The comment above each list of the file.
INSTRUCTIONS = frozendict(
    columns=("Columns to align or to keep apart, such as {a: fc, b: fcm, factor: 1}.",),
    studies=(
        "`same: false` excludes every pair of rows of two studies; `same: true` gives them one citation.",
    ),
    pairs=(
        "Set `same` to true or false, and compare again. A pair that is left at null stays under review.",
        "Any other pair may be added, and `merge --decisions` takes this file too.",
    ),
)

# The field names of these models are the file's keys.


class RowPairDecision(ConfigModel):
    """Whether two rows are one test."""

    same: bool | None = None
    """None leaves the pair undecided."""
    a: SourceRowSelector
    b: SourceRowSelector
    why: Text = ""


class StudySelector(ConfigModel):
    """A study of one source. A plain string is its `study`."""

    source: Text = ""
    """The source's name, which is needed only to disambiguate."""
    study: Text

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: object) -> object:
        return {"study": value} if isinstance(value, str | int) else value


class StudyPairDecision(ConfigModel):
    """Whether two studies report the same test series."""

    same: bool | None = None
    """None leaves the pair undecided. False excludes every pair of their rows that has no decision."""
    a: StudySelector
    b: StudySelector
    why: Text = ""


class ColumnPairDecision(ConfigModel):
    """Whether two columns, named by their headers, hold one variable."""

    a: Text
    b: Text
    same: bool = True
    factor: float = Field(default=1.0, gt=0)
    """The factor that converts a value of `b` to the unit of `a`."""
    offset: float = 0.0
    """The offset that is added after `factor`."""
    why: Text = ""


class ComparisonDecisions(ConfigModel):
    """A decisions file."""

    format: int = Field(default=CONFIG_FORMAT_VERSION, ge=1)
    studies: tuple[StudyPairDecision, ...] = ()
    pairs: tuple[RowPairDecision, ...] = ()
    columns: tuple[ColumnPairDecision, ...] = ()


def serialize_decisions(decisions: ComparisonDecisions) -> str:
    """Serialize `decisions` as YAML, with instructions in comments."""
    document: dict[str, object] = {"format": CONFIG_FORMAT_VERSION}
    comments = Comments()
    for key, instructions in INSTRUCTIONS.items():
        comments.add_above((key,), *instructions)
        document[key] = [
            {"same": entry.same} | entry.model_dump(exclude_defaults=True)
            for entry in getattr(decisions, key)
        ]
    return dump_yaml(document, comments)
