"""The reconciled table, which maps each value to its cell in the source."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.config.schema import KEY_COLUMNS, Schema
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.core.precision import compute_resolution
from frpcurate.curation.cell_addresses import format_cell_addresses

LOCATION_COLUMNS = ("sheet", "row")


@dataclass(frozen=True)
class ColumnOrigin:
    """Where a column comes from. One that is derived, or absent from the source, has no letters."""

    header: str = ""
    letters: frozendict[str, str] = frozendict()
    """The column's label on each sheet that has it. See `format_cell_addresses`."""
    unit: str | None = None
    """The unit of the table's values."""
    source_unit: str | None = None
    """The unit in the source, or a list of them where it varies by row."""
    formula: str = ""


@dataclass(frozen=True, eq=False)
class Table:
    """Every specimen row of a source, in the schema's units. Rows are addressed by position."""

    frame: pd.DataFrame
    """`sheet`, `row`, `study`, `specimen`, the schema's columns, then the source's others: floats or text."""
    raw_text: pd.DataFrame
    """The text of each cell that was read; missing where the cell is empty, as for a study filled down."""
    origins: frozendict[str, ColumnOrigin]
    schema: Schema
    conversions: frozendict[str, tuple[FloatArray, FloatArray]] = frozendict()
    """For a converted column, each row's factor and offset from the typed unit."""
    is_set_by_rule: frozendict[str, BoolArray] = frozendict()
    """For a column, the cells that a rule or decision set, or declared missing."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, schema: Schema) -> Table:
        """Create the table of `frame`, which already has the columns and units of `schema`."""
        units = {name: column.unit for name, column in schema.columns.items()}
        origins = {
            name: ColumnOrigin(name, unit=units.get(name)) for name in frame if name not in LOCATION_COLUMNS
        }
        return cls(frame, frame[[]], frozendict(origins), schema)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> tuple[str, ...]:
        """Return the value columns: all but sheet, row, study and specimen."""
        return tuple(name for name in self.origins if name not in KEY_COLUMNS)

    def is_number(self, column: str) -> bool:
        """Return whether `column` is numeric."""
        return bool(self.frame[column].dtype.kind == "f")

    def convert_to_source_unit(
        self, column: str, values: FloatArray, rows: IndexArray | slice = slice(None)
    ) -> FloatArray:
        """Convert `values`, which belong to `rows` of `column`, from the table's unit to the source's."""
        if column not in self.conversions:
            return values
        factor, offset = self.conversions[column]
        return (values - offset[rows]) / factor[rows]

    def get_resolution(self, column: str) -> FloatArray:
        """Return the resolution of each value of `column`, in the table's unit; 0 for a derived value."""
        if self.origins[column].formula:
            return np.zeros(len(self))
        source_values = self.convert_to_source_unit(column, self.frame[column].to_numpy(float))
        resolution = compute_resolution(source_values)
        if column not in self.conversions:
            return resolution
        factor, _ = self.conversions[column]
        return resolution * factor

    def find_unparsed_cells(self, column: str) -> BoolArray:
        """Return a mask of the cells of the numeric `column` that hold text which no rule explains."""
        if column not in self.raw_text or not self.is_number(column):
            return np.zeros(len(self), dtype=bool)
        is_unparsed: BoolArray = (self.raw_text[column].notna() & self.frame[column].isna()).to_numpy()
        return is_unparsed & ~self.is_set_by_rule[column] if column in self.is_set_by_rule else is_unparsed

    def get_cell_addresses(self, column: str, rows: IndexArray) -> pd.Series:
        """Return the addresses of `rows` of `column`, such as `K67`; empty where the source lacks it."""
        return format_cell_addresses(self._locations.take(rows), self.origins[column].letters)

    @cached_property
    def _locations(self) -> pd.DataFrame:
        return self.frame[list(LOCATION_COLUMNS)]


def format_values(values: pd.Series | FloatArray) -> pd.Series:
    """Format `values` as text, numbers to 15 digits as in a spreadsheet. Missing values stay missing."""
    series = pd.Series(values).reset_index(drop=True)
    if series.dtype.kind == "i":
        return series.astype("int64[pyarrow]").astype("str")
    if series.dtype.kind != "f":
        return series.astype("str")
    codes, distinct = pd.factorize(series)
    texts = pd.array([f"{number:.15g}" for number in distinct.tolist()], dtype="str")
    return pd.Series(texts.take(codes, allow_fill=True))
