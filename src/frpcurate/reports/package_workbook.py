"""Build the file `data.xlsx` of a data package."""

import pandas as pd

from frpcurate.publishing.archive import normalize_archive
from frpcurate.publishing.package import Package
from frpcurate.reports.workbooks.table_sheet import SheetColumn, build_table_sheet
from frpcurate.reports.workbooks.xlsx_editor import XlsxEditor

# The limits of a column's width, and the room for a header's filter button, in characters.
MIN_COLUMN_WIDTH = 10
MAX_COLUMN_WIDTH = 60
FILTER_BUTTON_WIDTH = 4


def build_package_workbook(package: Package) -> bytes:
    """Return a workbook of the data, dictionary, references and metadata of `package`, with no formula."""
    metadata = package.metadata
    properties = {
        "title": metadata.title,
        "authors": "; ".join(author.name for author in metadata.authors),
        "version": metadata.version,
        "date": metadata.date.isoformat(),
        "licence": metadata.licence,
        "doi": metadata.doi,
    }
    tables = {
        "data": package.data.table,
        "dictionary": package.dictionary,
        "references": package.bibliography.to_frame(),
        "about": pd.DataFrame(properties.items(), columns=["property", "value"]),
    }
    editor = XlsxEditor()
    for name, table in tables.items():
        columns = [
            SheetColumn(str(header), _choose_width(str(header), values)) for header, values in table.items()
        ]
        editor.set_sheet(name, build_table_sheet(editor, table, columns, is_selected=name == "data"))
    return normalize_archive(editor.dump())


def _choose_width(header: str, values: pd.Series) -> int:
    """Return the width in characters of a column with `header` and `values`."""
    text_lengths = [len(value) + 1 for value in values.dropna().unique() if isinstance(value, str)]
    return min(max(MIN_COLUMN_WIDTH, len(header) + FILTER_BUTTON_WIDTH, *text_lengths), MAX_COLUMN_WIDTH)
