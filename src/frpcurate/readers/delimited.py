"""Reading of CSV and TSV files."""

import csv
import io
import re
from collections import Counter
from itertools import batched, chain, islice

import numpy as np
import pyarrow as pa

from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import SourceError
from frpcurate.readers import limits
from frpcurate.readers.cells import Cells
from frpcurate.readers.grid import Grid
from frpcurate.readers.numbers import DecimalMark
from frpcurate.readers.records import Records

# The comma is last so that it loses a tie: it is also a decimal mark.
SEPARATORS = "\t;|,"
SAMPLE_ROWS = 200
# The number of rows that are Python objects at once: few enough to fit in the CPU cache.
BATCH_ROWS = 250
_SEPARATOR_DECLARATION = re.compile(r'"?sep=(.)"?\r?\n')


def read_delimited(text: str, name: str, decimal: DecimalMark | None) -> Grid:
    """Parse the `text` of the file `name`. `decimal` is inferred if it is None."""
    # A spreadsheet program applies this first line and does not display it.
    if declaration := _SEPARATOR_DECLARATION.match(text):
        text = text[declaration.end() :]
        separator = declaration[1]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _count_regular_rows(text, candidate))
    cells, field_counts = _parse_records(text, separator, name)
    Records(name, text, separator, cells, field_counts, first_line_number=2 if declaration else 1).validate()
    return cells.to_grid("", decimal, defaults_to_point=separator != ";")


def _count_regular_rows(text: str, separator: str) -> int:
    """Return how many of the first rows of `text` have the modal field count when split at `separator`."""
    rows = csv.reader(io.StringIO(text[: csv.field_size_limit()], newline=""), delimiter=separator)
    field_counts = Counter(len(row) for row in islice(rows, SAMPLE_ROWS) if len(row) > 1)
    return max(field_counts.values(), default=0)


def _parse_records(text: str, separator: str, name: str) -> tuple[Cells, IndexArray]:
    """Return the fields of `text`, padded to a rectangle, and the field count of each record."""
    # A `StringIO` would copy `text` at four bytes for each character.
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    # The sentinel line is an empty record, unless an unclosed quote consumes it.
    lines = chain(stream, ["\n"])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    field_batches = []
    count_batches = []
    height = 0
    width = 0
    try:
        for rows in batched(reader, BATCH_ROWS, strict=False):
            count_batches.append(np.fromiter(map(len, rows), np.intp, len(rows)))
            height += len(rows)
            width = max(width, int(count_batches[-1].max()))
            limits.check_shape(height - 1, width, name)
            field_batches.append(pa.array(list(chain.from_iterable(rows)), pa.large_string()))
    except csv.Error as error:
        raise SourceError(
            f"{name}, line {reader.line_num}: {error}. Check for an unclosed quote above that line."
        ) from None
    field_counts = np.concatenate(count_batches)
    fields = pa.chunked_array([*field_batches, pa.array([""], pa.large_string())])
    encoded = fields.dictionary_encode().combine_chunks()
    indices = encoded.indices.to_numpy()
    codes = np.full((height, width), indices[-1], dtype=np.int32)
    codes[np.arange(width) < field_counts[:, None]] = indices[:-1]
    return Cells(codes, encoded.dictionary, np.full(len(encoded.dictionary), np.nan)), field_counts
