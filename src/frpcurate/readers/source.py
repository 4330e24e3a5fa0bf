"""Format detection, and reading of a file or a DataFrame into grids."""

import hashlib
import re
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
lazy import pyarrow.parquet as pq

from frpcurate.core.errors import SourceError, suggest_choices
from frpcurate.readers import limits
from frpcurate.readers.cells import Cells
from frpcurate.readers.grid import Grid, Source
from frpcurate.readers.numbers import DecimalMark
lazy from frpcurate.readers.decoding import decode_source
lazy from frpcurate.readers.delimited import read_delimited
lazy from frpcurate.readers.workbooks import read_workbook

type SourceInput = str | PathLike[str] | pd.DataFrame

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET_SIGNATURE = b"PAR1"
_MARKUP_PREFIX_BYTES = 4096
_HTML_SIGNATURE = re.compile(
    rb"<(!doctype html|html|head|meta|style|body|div|table)[\s>]|^MIME-Version:", re.I
)
_SPREADSHEET_XML_SIGNATURE = re.compile(rb"<(\w+:)?Workbook[\s>]")
_XML_SIGNATURE = re.compile(rb"<\?xml\s")


def read_source(data: SourceInput, encoding: str | None = None, decimal: DecimalMark | None = None) -> Source:
    """Read every sheet of `data`, detecting the format from the content and not the file name.

    `encoding` applies to text files. `encoding` and `decimal` are inferred if they are None.
    """
    if isinstance(data, pd.DataFrame):
        grid = _convert_frame(data, "The DataFrame", decimal)
        digest = hashlib.sha256(grid.codes.tobytes() + repr(grid.strings.to_pylist()).encode())
        source = Source("DataFrame", digest.hexdigest(), (grid,), "dataframe")
    else:
        path = Path(data)
        content = _read_content(path)
        encoding_note = ""
        if content.startswith(_WORKBOOK_SIGNATURES):
            kind, grids = read_workbook(content, path.name, decimal)
        elif content.startswith(_PARQUET_SIGNATURE):
            kind = "parquet"
            grids = (_convert_frame(_read_parquet(content, path.name), path.name, decimal),)
        else:
            _reject_markup(content, path.name)
            kind = "csv"
            text, encoding_note = decode_source(content, path.name, encoding)
            grids = (read_delimited(text, path.name, decimal),)
        source = Source(path.name, hashlib.sha256(content).hexdigest(), grids, kind, content, encoding_note)
    if not any(grid.height for grid in source.grids):
        raise SourceError(f"{source.name} is empty: it has no non-empty cell. Check that it was saved.")
    return source


def _read_content(path: Path) -> bytes:
    if path.name.startswith(("~$", ".~lock.")):
        raise SourceError(f"{path} is the lock file of an open workbook. Give the workbook itself.")
    if path.is_dir():
        raise SourceError(f"{path} is a directory. Give a workbook, or a CSV, TSV or Parquet file.")
    try:
        limits.check_byte_count(path.stat().st_size, limits.MAX_FILE_BYTES, str(path))
        with path.open("rb") as file:
            # A pipe or a device has no size to check beforehand.
            content = file.read() if path.is_file() else file.read(limits.MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        suggestion = suggest_choices(
            path.name, (other.name for other in path.parent.glob("*.*")), max_listed=0
        )
        raise SourceError(f"{path} does not exist. {suggestion or 'Check the path.'}") from None
    except OSError as error:
        raise SourceError(
            f"{path} is locked or cannot be read ({error.strerror}). "
            "Close it in other programs, and check its permissions."
        ) from None
    limits.check_byte_count(len(content), limits.MAX_FILE_BYTES, str(path))
    return content


def _reject_markup(content: bytes, name: str) -> None:
    """Raise if `content` is HTML or XML, which many programs export with the extension .xls."""
    # Removing NUL bytes and byte order marks makes the signatures match UTF-16 too.
    prefix = content[:_MARKUP_PREFIX_BYTES].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if not prefix.startswith((b"<", b"MIME-Version:")):
        return
    for signature, description in (
        (_SPREADSHEET_XML_SIGNATURE, "an XML Spreadsheet 2003 document"),
        (_HTML_SIGNATURE, "an HTML page"),
        (_XML_SIGNATURE, "an XML document"),
    ):
        if signature.search(prefix):
            raise SourceError(
                f"{name} is not a workbook or a CSV file but {description}. "
                "Open it in Excel or LibreOffice, and save it as .xlsx."
            )


def _read_parquet(content: bytes, name: str) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        metadata = file.metadata
        limits.check_shape(metadata.num_rows, metadata.num_columns, name)
        uncompressed_size = sum(
            metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)
        )
        limits.check_byte_count(uncompressed_size, limits.MAX_UNCOMPRESSED_BYTES, f"{name}, uncompressed,")
        return file.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise SourceError(f"{name} is truncated or corrupt ({error}). Copy or save it again.") from None


def _convert_frame(frame: pd.DataFrame, name: str, decimal: DecimalMark | None) -> Grid:
    """Convert `frame` to a grid with its header in row 1, and a named index as its first columns."""
    limits.check_shape(len(frame), frame.shape[1], name)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    values = np.empty((len(frame) + 1, frame.shape[1]), dtype=object)
    for column_index, (header, column) in enumerate(frame.items()):
        values[0, column_index] = " ".join(map(str, header)) if isinstance(header, tuple) else str(header)
        if column.dtype == np.float32:
            # Convert through text, so that 0.1 does not become 0.10000000149.
            column = column.astype(str).astype(float)
        elif column.dtype.kind in "bO":
            column = column.astype(object).map(_convert_to_scalar, na_action="ignore")
        values[1:, column_index] = column.to_numpy(dtype=object)
    return Cells.from_objects(values).to_grid("", decimal)


def _convert_to_scalar(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    return value if pd.api.types.is_scalar(value) else str(value)
