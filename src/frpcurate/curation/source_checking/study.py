"""The rows of one study, in the form that the check needs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.config.glossary import find_quantities_by_header, recognize_quantity
from frpcurate.config.units import get_family, normalize_unit, split_header
from frpcurate.config.units.families import get_synonym
from frpcurate.core.arrays import BoolArray, FloatArray, IndexArray
from frpcurate.curation.source_checking.agreement import MAX_RELATIVE_ROUNDING_ERROR
from frpcurate.curation.source_checking.terms import HeaderMeaning, parse_header
from frpcurate.curation.table import Table

# A fraction and a percentage, for a column whose unit is unknown.
UNKNOWN_UNIT_FACTORS = (1.0, 0.01, 100.0)


@dataclass(frozen=True, eq=False)
class DatabaseColumn:
    """A numeric column. `values` and `resolutions` are in `unit`; an unchecked cell is NaN."""

    name: str
    header: str
    unit: str | None
    meaning: HeaderMeaning
    values: FloatArray
    resolutions: FloatArray

    @cached_property
    def search_range(self) -> tuple[float, float]:
        """The range in which a printed value must lie to agree with any of `values`."""
        margins = 2 * MAX_RELATIVE_ROUNDING_ERROR * np.abs(self.values)
        return float(np.nanmin(self.values - margins)), float(np.nanmax(self.values + margins))

    @cached_property
    def is_checkable(self) -> BoolArray:
        """The cells that hold a number other than zero, which papers seldom print."""
        return np.nan_to_num(self.values) != 0

    def list_factors(self, printed_units: tuple[str, ...] = ()) -> list[float]:
        """Return the factors to `unit` from `printed_units`, or else from each unit of its dimension."""
        family = get_family(self.unit or "")
        if not family:
            return list(UNKNOWN_UNIT_FACTORS) if self.unit is None else [1.0]
        own_size = family[get_synonym(self.unit or "")]
        sizes = [family[unit] for unit in printed_units if unit in family] or [own_size, *family.values()]
        return list(dict.fromkeys(size / own_size for size in sizes))

    def has_implausible_values(self) -> bool:
        """Return whether the header names a quantity of the glossary that the values do not fit."""
        if not find_quantities_by_header(self.header):
            return False
        values = self.values[self.is_checkable].astype(np.float64)
        match = recognize_quantity(self.header, self.unit, values)
        return match is None or self.unit not in (None, match.unit)


@dataclass(frozen=True, eq=False)
class Study:
    """The rows of the table that have one citation."""

    name: str
    row_indices: IndexArray
    labels: list[str]
    columns: list[DatabaseColumn]


def list_numeric_columns(table: Table) -> list[str]:
    """Return the names of the numeric columns of `table` that were read from cells of the source."""
    return [name for name in table.columns if table.is_number(name) and table.origins[name].letters]


def split_studies(table: Table, is_excluded: BoolArray) -> Iterator[Study]:
    """Yield each study of `table`, with the columns in which it has a value. Excluded rows have none."""
    columns = [_create_column(table, name, is_excluded) for name in list_numeric_columns(table)]
    labels = table.frame["specimen"].fillna("").to_numpy()
    codes, names = pd.factorize(table.frame["study"])
    for code, name in enumerate(names):
        indices = np.flatnonzero(codes == code)
        subsets = [
            replace(column, values=column.values[indices], resolutions=column.resolutions[indices])
            for column in columns
        ]
        subsets = [column for column in subsets if column.is_checkable.any()]
        yield Study(name, indices, labels[indices].tolist(), subsets)


def _create_column(table: Table, name: str, is_excluded: BoolArray) -> DatabaseColumn:
    origin = table.origins[name]
    parts = split_header(origin.header)
    stated_unit = origin.unit or parts.unit
    unit = get_synonym(normalize_unit(stated_unit)) if stated_unit else None
    meaning = parse_header((parts.name,), unit)
    aliases = [name, *table.schema.columns[name].headers] if name in table.schema.columns else []
    if " or " in parts.name:
        aliases += parts.name.split(" or ")
    for alias in (parse_header((text,), unit) for text in aliases):
        meaning = replace(
            meaning,
            symbols=meaning.symbols | alias.symbols,
            stems=meaning.stems | alias.stems,
            quantities=meaning.quantities or alias.quantities,
        )
    values = np.where(is_excluded, np.nan, table.frame[name].to_numpy(float))
    return DatabaseColumn(
        name, origin.header, unit, meaning, values, np.nan_to_num(table.get_resolution(name))
    )
