"""The model of a rule file, which maps one source to a schema."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from frpcurate.config.fields import (
    CONFIG_FORMAT_VERSION,
    ConfigErrorDetail,
    ConfigModel,
    RowRange,
    RowRangeText,
    RowRangeTexts,
    Text,
    Texts,
    ensure_list,
)
lazy from frpcurate.config import units

MOST_HEADER_ROWS = 12
# Earlier versions suggested decisions with these texts under `why`. They are no reasons.
_PLACEHOLDER_REASON = re.compile(r"no reason given|as the audit offered( for [\w-]+)?")


class SourceMetadata(ConfigModel):
    """What the source is, for reports and the data package."""

    name: Text | None = None
    """A short name for the database. The default is the file's name."""
    citation: Text = ""
    """Who compiled it, and where it is published."""
    synthetic: bool = False
    """The data is made up. Everything made from it then says so."""


class RowPattern(ConfigModel):
    """A row, identified by its cells."""

    with_: Texts = Field(default=(), alias="with")
    """The row has each of these cells, and may have others."""
    only: Texts = ()
    """The row has these cells and no others."""

    @model_validator(mode="after")
    def _validate_one_key(self) -> Self:
        if bool(self.with_) == bool(self.only):
            raise ValueError("give either `with` or `only`")
        return self

    @property
    def texts(self) -> tuple[str, ...]:
        return self.with_ or self.only


class TableRule(ConfigModel):
    """Where a table is."""

    sheet: Text | None = None
    """The sheet's name. It may be left out where one sheet alone has the columns."""
    transposed: bool = False
    """The table has a column for each specimen. The other keys then mean columns where they say rows."""
    header: RowRangeText | Literal["none"] | None = None
    """The header's row or rows, such as `1-2`. The default is the row that holds the named columns."""
    header_text: Texts = ()
    """One cell of each header row, from the top. Unlike `header`, it follows the header when rows move."""
    end_before: RowPattern | None = None
    """The first row below the table, such as the header of another table."""
    skip_rows: tuple[RowPattern, ...] = ()
    """Rows that are no specimens, identified by their cells."""
    first_column: Text | None = None
    """The table's first column, where something else stands to its left."""
    last_column: Text | None = None
    """The table's last column, where something else stands to its right."""
    rows: RowRangeText | None = None
    """The rows of specimens, such as `4-384` or `4-`. The default is all below the header."""
    skip: RowRangeTexts = ()
    """Rows among them that are no specimens, such as notes and totals."""
    columns: str | None = Field(default=None, pattern=r"^[A-Z]{1,3}[:-][A-Z]{1,3}$")
    """The columns of the table, such as `A:X`, where something else stands beside it."""
    from_: frozendict[str, Texts] = Field(default=frozendict(), alias="from")
    """Where a column is on this sheet, if not where its own `from` says. `[]` means that it is absent."""
    set: frozendict[str, Text] = frozendict()
    """Values that hold for every row of this sheet, in the schema's units."""
    studies: frozendict[RowRangeText, Text] = frozendict()
    """The study of each range of rows, such as `4-6: Uji 1992`."""
    study: Text | None = None
    """The study of every row of this sheet that cites none."""
    study_in_label: bool = False
    """Each label begins with its citation, as in `Doe et al. 2004, B2`."""
    identify_by: Texts = ()
    """The columns whose values identify a specimen under `members`. The default is the label."""
    members: tuple[frozendict[str, Text], ...] = ()
    """The specimens of each study, such as `- Uji 1992: B1; B2; B3`."""

    @property
    def gives_studies(self) -> bool:
        return bool(self.studies or self.members or self.study or self.study_in_label)

    @model_validator(mode="after")
    def _validate_alternatives(self) -> Self:
        if self.header and self.header_text:
            raise ValueError("give either `header` or `header_text`")
        if self.columns and (self.first_column or self.last_column):
            raise ValueError("give either `columns`, or `first_column` and `last_column`")
        return self

    @field_validator("header")
    @classmethod
    def _validate_header_height(cls, header: str | None) -> str | None:
        if header in (None, "none"):
            return header
        header_rows = RowRange.parse(header)
        if header_rows.last - header_rows.first >= MOST_HEADER_ROWS:
            raise ValueError(f"a header has at most {MOST_HEADER_ROWS} rows. The specimens go under `rows`")
        return header


class KeyRule(ConfigModel):
    """Where a specimen's label is."""

    from_: Texts = Field(default=(), alias="from")
    """A header or column letter. Several are joined with a space."""


class StudyRule(KeyRule):
    """Which study each row belongs to."""

    fill: Literal["none", "down", "heading"] = "none"
    """`down` where only a block's first row cites it; `heading` where the citation has a row of its own."""
    name: Text | None = None
    """The study of every row that is given no other."""
    same: Texts = ()
    """Where nothing names the study: rows that agree in all of these columns are taken as one study."""
    aliases: frozendict[str, Text] = frozendict()
    """Other spellings of a study, each with the name to use."""


class ReferencesRule(ConfigModel):
    """Where the full reference of each study is."""

    sheet: Text | None = None
    """The sheet with the bibliography, which is joined to the studies by number, label or author and year."""
    from_: Texts = Field(default=(), alias="from")
    """The columns of the table that give a study's full reference, on any of its rows."""


class ColumnRule(ConfigModel):
    """How one column is read."""

    from_: Texts = Field(default=(), alias="from")
    """A header or column letter. The default is the column's own name."""
    unit: Text | None = None
    """The unit in the source. The default is the unit that the sheet states, or else the schema's."""
    guessed_unit: Text | None = None
    """A draft's doubtful guess at `unit`. It blocks certification until it is replaced with `unit`."""
    wrong_header_unit: Text | None = None
    """A unit that the header states and that is known to be wrong. It is not applied."""
    unit_from: Text | None = None
    """The header or letter of a column that gives each row's unit."""
    units: frozendict[str, Text] = frozendict()
    """The compiler's own spellings in that column, each with its unit, such as `tonne: tonf`."""
    missing: Texts = ()
    """Markers that mean no value in this column alone, such as 0."""
    codes: frozendict[str, Text | None] = frozendict()
    """What each code stands for, such as `1: U`."""
    fill: Literal["none", "down"] = "none"
    """`down` where an empty cell repeats the value above it in the same study."""
    bounds: Literal["empty", "limit", "half"] = "empty"
    """The value of a bound such as `<0.5`. `half` is half of an upper limit; a lower limit stays empty."""
    ranges: Literal["empty", "midpoint", "low", "high"] = "empty"
    """The value of a range such as `110-140`."""
    uncertainties: Literal["empty", "value"] = "empty"
    """The value of a cell such as `45 ± 2`."""
    formula: Text | None = None
    """An SQL expression that derives the column from others, in the schema's units."""
    type: Literal["number", "text"] | None = None
    """For a column that the schema does not have. The default is what most of its cells are."""

    @model_validator(mode="after")
    def _validate_read_or_derived(self) -> Self:
        if self.formula and (self.from_ or self.codes or self.unit_from):
            raise ValueError("a column is either read with `from` or derived with `formula`. Keep one")
        return self


class ReconcileRule(ConfigModel):
    """A change to every row that meets a condition."""

    when: Text
    """An SQL condition over the table, in the schema's units."""
    set: frozendict[str, Text | None] = frozendict()
    """New values: null, text for a column of text, or a number or SQL expression for one of numbers."""
    exclude: bool = False
    """Set these rows aside."""
    why: Text
    """The reason, shown in the ledger and the report."""

    @model_validator(mode="after")
    def _validate_one_action(self) -> Self:
        if bool(self.set) == self.exclude:
            raise ValueError("give either `set` or `exclude: true`")
        return self


class Decision(ConfigModel):
    """A correction, an exclusion or an accepted warning, for a specimen or a study."""

    study: Text | None = None
    """The study, as the table names it."""
    specimen: Text | None = None
    """The specimen's label."""
    where: Text | None = None
    """An SQL condition that picks the row where labels are missing or repeat."""
    occurrence: int | None = Field(default=None, ge=1)
    """Which of several such rows is meant, counted from 1 in the source's order."""
    all: bool = False
    """Every row that fits is meant."""
    column: Text | None = None
    """The column to correct, or whose warning is accepted."""
    was: Text | None = None
    """What the cell holds in the source; null for an empty cell."""
    now: Text | None = None
    """What it should hold, in the source's own unit and codes; null for no value."""
    exclude: bool = False
    """Set the row aside."""
    accept: Text | None = None
    """The kind of warning that was looked into and is no mistake."""
    why: Text | None = None
    """The evidence, such as the table of the original report."""
    author: Text | None = None
    """Who made the decision."""
    date: Text | None = None
    """When it was made."""
    finding: Text | None = None
    """The `id` of the finding that it answers."""

    @property
    def reason(self) -> str:
        """Return the reason, or an empty string if none is recorded."""
        reason = (self.why or "").strip()
        return "" if _PLACEHOLDER_REASON.fullmatch(reason) else reason

    @property
    def is_correction(self) -> bool:
        return not (self.exclude or self.accept)

    @property
    def has_selector(self) -> bool:
        return bool(self.study or self.specimen or self.where)

    @property
    def allows_several_rows(self) -> bool:
        """Return whether the decision may select several rows without being ambiguous."""
        excludes_study = self.exclude and not (self.specimen or self.where)
        return self.all or excludes_study or bool(self.accept and not self.specimen)

    @model_validator(mode="after")
    def _validate_one_action(self) -> Self:
        correction_keys = self.model_fields_set & {"was", "now"}
        if bool(correction_keys) + self.exclude + bool(self.accept) != 1:
            raise ValueError("give one of: `column`, `was` and `now`; `exclude: true`; or `accept`")
        if correction_keys and (correction_keys != {"was", "now"} or not self.column):
            raise ValueError("a correction needs `column`, `was` and `now`")
        if not (self.has_selector or self.accept):
            raise ValueError("say which rows are meant, with `study`, `specimen` or `where`")
        return self


class ReplicatesRule(ConfigModel):
    """Reduce the tests of a study that have identical inputs to one row."""

    keep: Literal["mean", "first"] = "mean"
    """The result that the remaining row gets."""
    why: Text = "tests with identical inputs are reduced to one row"
    """The reason, shown in the ledger and the report."""


class Rules(ConfigModel):
    """How one source becomes a schema."""

    format: int = Field(default=CONFIG_FORMAT_VERSION, ge=1)
    """The version of this file format."""
    schema_name: Text = Field(alias="schema")
    """A bundled schema's name, or a path from this file's directory."""
    source: SourceMetadata = SourceMetadata()
    """What the source is."""
    encoding: Text | None = None
    """The encoding of a text file that is not UTF-8, UTF-16 or cp1252."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file's own numbers do not show it."""
    table: Annotated[
        tuple[TableRule, ...],
        BeforeValidator(ensure_list, json_schema_input_type=TableRule | list[TableRule]),
    ] = Field(default=(TableRule(),), min_length=1)
    """Where the table is; a list where it runs over several sheets."""
    missing: Texts = ()
    """Markers that mean no value in any column of the table, such as `/`."""
    study: StudyRule = StudyRule()
    """Which study each row belongs to."""
    specimen: KeyRule = KeyRule()
    """Where the labels are."""
    references: ReferencesRule | None = None
    """Where the full reference of each study is."""
    columns: frozendict[str, ColumnRule] = frozendict()
    """How each column is read. Columns that are not listed are kept under their headers."""
    ignore: Texts = ()
    """Headers or letters of columns to leave out."""
    reconcile: tuple[ReconcileRule, ...] = ()
    """Changes to all rows that meet a condition, in order."""
    decisions: tuple[Decision, ...] = ()
    """Corrections, exclusions and accepted warnings."""
    replicates: ReplicatesRule | None = None
    """Reduce tests with identical inputs to one row."""
    papers: frozendict[str, Text | None] = frozendict()
    """For `audit --papers`, a study's PDF file in that directory, or null if it has none."""

    def find_errors(self) -> Iterator[ConfigErrorDetail]:
        """Yield the errors that do not depend on the source: invalid units and encodings."""
        for name, column_rule in self.columns.items():
            if column_rule.unit and (message := units.validate_unit(column_rule.unit)):
                yield ConfigErrorDetail(("columns", name, "unit"), message)
            for spelling, unit in column_rule.units.items():
                if message := units.validate_unit(unit):
                    yield ConfigErrorDetail(("columns", name, "units", spelling), message)
        try:
            b"\0\0\0\0".decode(self.encoding or "utf-8")
        except LookupError:
            yield ConfigErrorDetail(
                ("encoding",), f"{self.encoding!r} is no encoding. Try utf-8, cp1250 or gb18030."
            )
