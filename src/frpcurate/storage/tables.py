"""CSV files in which text stays text when a spreadsheet program opens them."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Text that already starts with apostrophes gets one more, so that escaping is reversible.
_FORMULA_PATTERN = r"^('*\s*[=+\-@])"
_ESCAPED_FORMULA_PATTERN = r"^'('*\s*[=+\-@])"
# Never escaped: an indented line of YAML, which is there to be pasted; dashes; numbers.
_SAFE_TEXT_PATTERN = r"^  - \{|^(-+|[+\-]?(\d+\.?\d*|\.\d+)([eE][+\-]?\d+)?)$"
_ROWS_PER_BATCH = 8192


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame` to `path` in UTF-8. Text that would be run as a formula gets a leading apostrophe."""
    names = escape_column_names(frame.columns)
    columns = [_convert_column(column) for _, column in frame.items()]
    # Arrow would quote every header; plain names are what scripts and people expect.
    header = pd.DataFrame(columns=names).to_csv(index=False, lineterminator="\n")
    with path.open("wb") as file:
        file.write(header.encode())
        options = pyarrow.csv.WriteOptions(include_header=False, batch_size=_ROWS_PER_BATCH)
        # Given an empty chunk, Arrow's writer emits uninitialized bytes.
        pyarrow.csv.write_csv(pa.table(columns, names=names).combine_chunks(), file, options)


def escape_column_names(names: Iterable[object]) -> list[str]:
    """Return `names` as `write_csv` writes them."""
    return list(_escape_formulas(pa.array(map(str, names), pa.string())).to_pylist())


def read_csv(path: Path, numeric_columns: Collection[str] = ()) -> pd.DataFrame:
    """Read a file that `write_csv` wrote. Every column is text, except the `numeric_columns`."""
    escaped = pd.read_csv(path, dtype="str", keep_default_na=False, na_values=[""])
    frame = escaped.apply(_unescape_formulas)
    return frame.assign(**{name: pd.to_numeric(frame[name]) for name in numeric_columns})


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that keeps a spreadsheet program from running it."""
    return re.sub(_ESCAPED_FORMULA_PATTERN, r"\1", text)


def _unescape_formulas(column: pd.Series) -> pd.Series:
    # A replacement is slow, and few columns need one.
    if not column.str.startswith("'").any():
        return column
    return column.str.replace(_ESCAPED_FORMULA_PATTERN, r"\1", regex=True)


def _convert_column(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "fiu":
        return pa.array(column)
    return _escape_formulas(pa.array(column.astype("str"), pa.large_string()))


def _escape_formulas(texts: pa.Array) -> pa.Array:
    distinct_texts = pc.unique(texts)
    formulas = distinct_texts.filter(pc.match_substring_regex(distinct_texts, _FORMULA_PATTERN))
    formulas = formulas.filter(pc.invert(pc.match_substring_regex(formulas, _SAFE_TEXT_PATTERN)))
    if not len(formulas):
        return texts
    escaped_texts = pc.replace_substring_regex(texts, _FORMULA_PATTERN, r"'\1")
    return pc.if_else(pc.is_in(texts, formulas), escaped_texts, texts)
