"""Reading of xlsx, xlsb, xls and ods workbooks."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from frpcurate.core.errors import SourceError
from frpcurate.readers import limits
from frpcurate.readers.cells import Cells
from frpcurate.readers.formatting import SheetFormatting
from frpcurate.readers.grid import Grid, MergedRange
from frpcurate.readers.numbers import DecimalMark
lazy from frpcurate.readers.ods import scan_ods
lazy from frpcurate.readers.xls import scan_xls
lazy from frpcurate.readers.xlsx import scan_xlsx

# The sheets that an audit adds to annotated.xlsx and cleaned.xlsx. They are reports, and never read as data.
FINDINGS_SHEET = "frpcurate findings"
CHANGES_SHEET = "frpcurate changes"

_ENCRYPTION_SIGNATURES = ("EncryptedPackage".encode("utf-16-le"), b"encrypted-package")
_READ_ERRORS = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, OSError, RuntimeError)


def read_workbook(content: bytes, name: str, decimal: DecimalMark | None) -> tuple[str, tuple[Grid, ...]]:
    """Return the format of the workbook `name`, whose bytes are `content`, and a grid for each worksheet."""
    try:
        kind = _detect_zip_format(content, name) if content.startswith(b"PK") else "xls"
        formatting: dict[str, SheetFormatting] = {}
        if kind == "xlsx":
            content, formatting = scan_xlsx(content, name)
        elif kind == "ods":
            formatting = scan_ods(content, name)
        elif kind == "xls":
            formatting = scan_xls(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return kind, tuple(_read_grids(workbook, formatting, name, decimal, has_merges=kind != "ods"))
    except _READ_ERRORS as error:
        # Given bytes, calamine raises the same error for an encrypted workbook and a corrupt one.
        if any(signature in content for signature in _ENCRYPTION_SIGNATURES):
            raise SourceError(f"{name} is locked with a password. Save a copy without one.") from None
        raise SourceError(
            f"{name} does not open as a workbook ({error}): it is truncated, corrupt or encrypted. "
            "Save it again."
        ) from None


def _read_grids(
    workbook: CalamineWorkbook,
    formatting_by_sheet: dict[str, SheetFormatting],
    name: str,
    decimal: DecimalMark | None,
    *,
    has_merges: bool,
) -> Iterator[Grid]:
    """Yield the grid of each worksheet. `has_merges` is whether calamine reports merged ranges."""
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet or metadata.name in (FINDINGS_SHEET, CHANGES_SHEET):
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=has_merges)
        last_row, last_column = sheet.end or (-1, -1)
        limits.check_shape(last_row + 1, last_column + 1, f"Sheet {metadata.name!r} of {name}")
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        values = np.array(
            [[_convert_value(value) for value in row] for row in rows] or [[None]], dtype=object
        )
        if formatting := formatting_by_sheet.get(metadata.name):
            grid = formatting.build_grid(metadata.name, values, decimal)
        else:
            grid = Cells.from_objects(values).to_grid(metadata.name, decimal)
        if has_merges:
            grid = replace(
                grid,
                merged_ranges=tuple(MergedRange(*start, *end) for start, end in sheet.merged_cell_ranges),
            )
        yield replace(grid, is_hidden=metadata.visible != SheetVisibleEnum.Visible)


def _convert_value(value: object) -> object:
    if isinstance(value, CellError):
        return value.value
    return str(value).upper() if isinstance(value, bool) else value


def _detect_zip_format(content: bytes, name: str) -> str:
    """Return the format of the zipped workbook `content`, after checking its uncompressed size."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        uncompressed_size = sum(part.file_size for part in archive.infolist())
        paths = archive.namelist()
    limits.check_byte_count(uncompressed_size, limits.MAX_UNCOMPRESSED_BYTES, f"{name}, uncompressed,")
    if "content.xml" in paths:
        return "ods"
    return "xlsb" if "xl/workbook.bin" in paths else "xlsx"
