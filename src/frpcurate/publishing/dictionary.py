"""The tables of a data package: the data dictionary, and the specimen-to-study mapping."""

from collections.abc import Mapping

import pandas as pd

from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.table import ColumnOrigin

CITATION_KEY_COLUMN = "citation_key"
CITATION_KEY_MEANING = "the keys of the study's entries in references.bib, separated by commas"
_IDENTIFIER_MEANINGS = {
    "source": "the database that the row was taken from",
    "sheet": "the sheet of the source file; empty for a CSV file",
    "row": "the row in the source file, as a spreadsheet program numbers it",
    "study": "the test programme that reports the specimen",
    "specimen": "the specimen's label",
    "group": "the cross-validation group: studies that share a suspected duplicate specimen",
}
_FIELD_TYPE_BY_DTYPE_KIND = {"f": "number", "i": "integer"}


def build_data_dictionary(data: CertifiedData) -> pd.DataFrame:
    """Return a row that describes each column of `data`."""
    return pd.DataFrame([_describe_column(data, name, values) for name, values in data.table.items()])


def build_study_mapping(data: CertifiedData, keys_by_study: Mapping[str, str]) -> pd.DataFrame:
    """Return the identifiers, study and group of each specimen in `data`, and its key in `keys_by_study`."""
    table = data.table
    mapping = table[[name for name in _IDENTIFIER_MEANINGS if name in table]]
    return mapping.assign(**{CITATION_KEY_COLUMN: table["study"].map(keys_by_study).astype("str")})


def get_field_type(values: pd.Series) -> str:
    """Return the Frictionless field type of `values`."""
    return _FIELD_TYPE_BY_DTYPE_KIND.get(values.dtype.kind, "string")


def _describe_column(data: CertifiedData, name: str, values: pd.Series) -> dict[str, object]:
    definition = data.schema.columns.get(name)
    origin = data.audit.table.origins.get(name, ColumnOrigin())
    default_role = "address" if name in _IDENTIFIER_MEANINGS else "other"
    return {
        "column": name,
        "meaning": (definition and definition.meaning) or _IDENTIFIER_MEANINGS.get(name),
        "unit": origin.unit,
        "role": definition.role if definition else default_role,
        "type": get_field_type(values),
        "levels": ", ".join(definition.levels) if definition else None,
        "possible": definition.possible.describe() if definition and definition.possible else None,
        "missing": int(values.isna().sum()),
        "source_header": origin.header,
        "source_unit": origin.source_unit,
        "formula": origin.formula,
    }
