"""The drafted schema of a source that no bundled schema describes."""

from typing import Any

import numpy as np

from frpcurate.config.documents import Document, create_document
from frpcurate.config.fields import CONFIG_FORMAT_VERSION
from frpcurate.config.schema import Schema
from frpcurate.config.yaml_writer import Comments
from frpcurate.curation.inference.drafting.column_roles import assign_roles
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.naming import ColumnNames
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.profiling.glossary_limits import infer_possible_range

# With two levels, a number and a category give the same model.
POSSIBLE_CODE_COUNTS = range(3, 8)

_INSTRUCTIONS = (
    "A draft. Check each role: a model predicts the `target` from every column whose role is not stated.",
    "Set `role: result` on every other test result, and `role: other` on columns that no model may use.",
    "Then add limits, such as `possible: {above: 0}` and `usual: {min: 10, max: 100}`.",
)


def draft_schema(
    schema_name: str, tables: list[SheetTable], names: ColumnNames, target: SourceColumn | None
) -> Document[Schema]:
    """Return a schema with the type, unit and role of each column in `names`."""
    comments = Comments()
    comments.add_above(("format",), *_INSTRUCTIONS)
    definitions: dict[str, dict[str, Any]] = {}
    is_cited = [table.studies is not None and all(table.studies.citations) for table in tables]
    if any(table.studies for table in tables) and not all(is_cited):
        definitions["study"] = {"required": False}
        comments.inline["columns", "study"] = "some rows have no citation"

    row_count = sum(len(table.layout.rows) for table in tables)
    for column, (role, evidence) in assign_roles(tables, names, target).items():
        definition = definitions[names[column]] = _draft_type(column)
        if role != "input":
            definition["role"] = role
            comments.inline["columns", names[column]] = evidence
        elif codes := _find_possible_codes(column):
            comments.inline["columns", names[column]] = (
                f"read as a count; if these are codes, add `levels: {codes}`"
            )
        if column.value_count < row_count:
            definition["required"] = False

    sections = {"format": CONFIG_FORMAT_VERSION, "name": schema_name, "columns": definitions}
    if not target:
        comments.footer.append(
            "TO DO: no column looks like the measured result. Give `role: target` to the one that is."
        )
    elif target.is_quantity and np.nanmin(target.numbers) < 0:
        sections["model"] = {"transform": "none"}
        comments.inline["model",] = "no log transform, because the target has negative values"
    return create_document(Schema.model_validate(sections), "The drafted schema.yaml", comments, sections)


def _find_possible_codes(column: SourceColumn) -> list[int]:
    """Return the values of `column` if they are 1, 2, 3 and so on with no unit, as a count or a code is."""
    if not column.is_quantity or column.main_unit:
        return []
    values = np.unique(column.numbers[np.isfinite(column.numbers)])
    codes = list(range(1, len(values) + 1))
    return codes if len(codes) in POSSIBLE_CODE_COUNTS and values.tolist() == codes else []


def _draft_type(column: SourceColumn) -> dict[str, Any]:
    """Return the schema keys that give the type and unit of `column`, and its limits if they are certain."""
    if not column.is_quantity:
        return {"levels": column.levels} if column.levels else {"type": "text"}
    definition: dict[str, Any] = {"unit": column.main_unit} if column.main_unit else {}
    has_one_unit = not (column.has_several_units or column.unit_column or column.is_percent.any())
    if has_one_unit and (
        limits := infer_possible_range(column.header.text, column.main_unit, column.numbers)
    ):
        definition["possible"] = limits.model_dump(exclude_none=True)
    return definition
