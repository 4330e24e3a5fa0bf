"""The statistics of a table that the checks share."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from frpcurate.config.schema import Column
from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.robust_statistics import compute_median
from frpcurate.curation.profiling.additive_model import is_explained_by_difference
from frpcurate.curation.profiling.column_kinds import ColumnKind
from frpcurate.curation.profiling.column_profile import MAX_COLUMN_DISTANCE, ColumnProfile
from frpcurate.curation.profiling.constant_sums import ConstantSum, find_constant_sums
from frpcurate.curation.profiling.duplicates import SuspectedDuplicates, find_duplicates
from frpcurate.curation.profiling.glossary_limits import list_glossary_limits
from frpcurate.curation.profiling.identity import DiscoveredIdentity
from frpcurate.curation.profiling.power_laws import PowerLaw, fit_power_laws
from frpcurate.curation.profiling.products import ProductSearch, find_products
from frpcurate.curation.profiling.residuals import Residuals, compute_residuals
from frpcurate.curation.profiling.row_indices import sample_rows
from frpcurate.curation.profiling.study_index import StudyIndex
from frpcurate.curation.profiling.study_offsets import StudyOffsets, compute_study_offsets
from frpcurate.curation.profiling.sums import find_sums
from frpcurate.curation.table import Table
lazy from frpcurate.config.expressions import evaluate_expression

# A column is derived if an identity gives at least this fraction of its positive values.
MIN_DERIVED_FRACTION = 0.9
# The factors by which a value must pass the other studies' values to be beyond, or far beyond, them.
BEYOND_FACTOR = 1.25
FAR_BEYOND_FACTOR = 2.0
# The fraction of the other studies' values that may be as extreme: those may be errors too.
MAX_EXTREME_FRACTION = 1 / 150
# A table with this many of the glossary's specific quantities is of the field whose symbols it lists.
MIN_GLOSSARY_QUANTITIES = 2
# A level is rare if at most this count and this fraction of the studies have it.
MAX_RARE_CATEGORY_STUDIES = 3
MAX_RARE_CATEGORY_FRACTION = 0.2
_UNDECLARED_COLUMN = Column.model_construct(required=False)


@dataclass(frozen=True, eq=False)
class TableProfile:
    """A table and its statistics, each computed on first use."""

    table: Table
    _power_laws: dict[ColumnProfile, list[PowerLaw]] = field(default_factory=dict, init=False)

    @property
    def row_count(self) -> int:
        """The number of rows in the table."""
        return len(self.table)

    @cached_property
    def studies(self) -> StudyIndex:
        """The study of each row, and the rows of each study."""
        return StudyIndex.from_column(self.table.frame["study"])

    @cached_property
    def _source_locations(self) -> tuple[IndexArray, IndexArray, list[str]]:
        """Each row's number and sheet index in the source, and the text that names each sheet."""
        sheet_indices, sheets = pd.factorize(self.table.frame["sheet"])
        suffixes = [f" of {sheet}" if len(sheets) > 1 else "" for sheet in sheets]
        # The index of a missing sheet is -1.
        return self.table.frame["row"].to_numpy(), sheet_indices, [*suffixes, ""]

    def format_location(self, row: int | np.intp) -> str:
        """Format the location of `row` in the source, such as `row 12 of Beams`."""
        row_numbers, sheet_indices, suffixes = self._source_locations
        return f"row {row_numbers[row]}{suffixes[sheet_indices[row]]}"

    def get_raw_text(self, name: str) -> pd.Series:
        """Return column `name` as it was typed, with a missing value for each empty cell."""
        frame = self.table.raw_text if name in self.table.raw_text else self.table.frame
        return frame[name].astype("str")

    @cached_property
    def numeric_columns(self) -> list[ColumnProfile]:
        """Every numeric column that was read from the source, in the order of the sheet."""
        table = self.table
        names = [name for name in table.columns if table.is_number(name) and not table.origins[name].formula]
        letters = {name: next(iter(table.origins[name].letters.values()), "") for name in names}
        names.sort(key=lambda name: (len(letters[name]), letters[name]))
        columns = [ColumnProfile.from_table(table, name, self.studies.previous_rows) for name in names]
        matches = [column.glossary_match for column in columns if column.glossary_match]
        if len({match.name for match in matches if not match.quantity.generic}) >= MIN_GLOSSARY_QUANTITIES:
            return columns
        return [replace(column, trusts_symbols=False) for column in columns]

    @cached_property
    def quantity_columns(self) -> list[ColumnProfile]:
        """The numeric columns other than identifiers, codes and empty columns."""
        return [
            column
            for column in self.numeric_columns
            if column.present_count
            and (self._is_declared_quantity(column) or column.classification.is_quantity)
        ]

    @cached_property
    def _quantity_indices(self) -> Mapping[ColumnProfile, int]:
        return {column: index for index, column in enumerate(self.quantity_columns)}

    def list_nearby_columns(
        self, column: ColumnProfile, distance: int = MAX_COLUMN_DISTANCE
    ) -> list[ColumnProfile]:
        """List the other `quantity_columns` up to `distance` before and after `column`, in order."""
        index = self._quantity_indices[column]
        columns = self.quantity_columns
        return columns[max(index - distance, 0) : index] + columns[index + 1 : index + 1 + distance]

    def list_predictors(self, column: ColumnProfile) -> list[ColumnProfile]:
        """List the independent columns near `column`."""
        return [other for other in self.list_nearby_columns(column) if other in self._independent_set]

    @cached_property
    def _independent_set(self) -> frozenset[ColumnProfile]:
        return frozenset(self.independent_columns)

    @cached_property
    def target(self) -> ColumnProfile | None:
        """The schema's target column, if the table has numbers in it."""
        return next(
            (column for column in self.quantity_columns if column.name == self.table.schema.target), None
        )

    def get_schema_column(self, column: ColumnProfile) -> Column:
        """Return the schema's declaration of `column`, or one with no constraints."""
        return self.table.schema.columns.get(column.name) or _UNDECLARED_COLUMN

    def _is_declared_quantity(self, column: ColumnProfile) -> bool:
        schema_column = self.get_schema_column(column)
        if schema_column.possible or schema_column.usual:
            return True
        return schema_column.role == "target" and column.classification.kind is not ColumnKind.CODE

    def has_schema_limits(self, column: ColumnProfile) -> bool:
        """Return whether the schema gives `column` a possible range other than the glossary's."""
        possible = self.get_schema_column(column).possible
        if possible is None:
            return False
        return possible not in list_glossary_limits(column.header, self.table.origins[column.name].unit)

    @cached_property
    def has_quantity(self) -> BoolArray:
        """A mask of the rows that have a value in any of `quantity_columns`."""
        has_quantity = np.zeros(self.row_count, dtype=bool)
        for column in self.quantity_columns:
            has_quantity |= column.is_present
        return has_quantity

    @cached_property
    def product_search(self) -> ProductSearch:
        """The result of the search for products and ratios."""
        return find_products(self.quantity_columns)

    @cached_property
    def identities(self) -> list[DiscoveredIdentity]:
        """The products, ratios and sums that the table satisfies."""
        products = self.product_search.identities
        outputs = {identity.output for identity in products}
        return [*products, *find_sums([column for column in self.quantity_columns if column not in outputs])]

    @cached_property
    def constant_sums(self) -> list[ConstantSum]:
        """The runs of columns that sum to 100 or to 1. A sparse part may be classified as a code."""
        return find_constant_sums([column for column in self.numeric_columns if column.present_count])

    def get_constant_sum(self, column: ColumnProfile) -> ConstantSum | None:
        """Return the constant sum of which `column` is a part, if there is one."""
        return next((found for found in self.constant_sums if column in found.parts), None)

    @cached_property
    def independent_columns(self) -> list[ColumnProfile]:
        """The target, and the quantity columns that no discovered or declared identity gives."""
        rows = sample_rows(self.row_count)
        derived_names = {identity.column for identity in self.table.schema.identities}
        for identity in self.identities:
            computable_count = np.isfinite(identity.compute_expected(rows)).sum()
            if computable_count >= MIN_DERIVED_FRACTION * np.count_nonzero(identity.output.values[rows] > 0):
                derived_names.add(identity.output.name)
        return [
            column
            for column in self.quantity_columns
            if column.name not in derived_names or column is self.target
        ]

    @cached_property
    def residuals(self) -> Mapping[ColumnProfile, Residuals]:
        """The residuals of each independent column that has enough positive values."""
        return compute_residuals(self.independent_columns, self.studies.indices)

    @cached_property
    def has_residual(self) -> BoolArray:
        """A mask of the rows that have a residual in any column."""
        has_residual = np.zeros(self.row_count, dtype=bool)
        for residuals in self.residuals.values():
            has_residual |= np.isfinite(residuals.in_table)
        return has_residual

    @cached_property
    def factor_residuals(self) -> Mapping[ColumnProfile, Residuals]:
        """The `residuals` of the columns in which a large factor can be evidence of an error."""
        return {column: residuals for column, residuals in self.residuals.items() if column.has_typical_size}

    def list_power_laws(self, column: ColumnProfile) -> list[PowerLaw]:
        """List the power laws by which single nearby columns predict `column`."""
        if column not in self._power_laws:
            predictors = self.list_predictors(column)
            self._power_laws[column] = list(fit_power_laws(column, self.residuals[column], predictors))
        return self._power_laws[column]

    @cached_property
    def category_levels(self) -> list[IndexArray]:
        """For each text column, the index of each row's level, or -1 for an empty cell."""
        table = self.table
        return [pd.factorize(table.frame[name])[0] for name in table.columns if not table.is_number(name)]

    @cached_property
    def has_rare_category(self) -> BoolArray:
        """A mask of the rows with a level of a categorical input that only a few studies have.

        Such a row may be of another material or test, which the regressions on numbers cannot know.
        """
        schema = self.table.schema
        has_rare_category = np.zeros(self.row_count, dtype=bool)
        for name in schema.inputs:
            if schema.columns[name].type == "category":
                levels = pd.factorize(self.table.frame[name])[0]
                study_counts = pd.Series(self.studies.indices).groupby(levels).transform("nunique").to_numpy()
                max_count = min(
                    MAX_RARE_CATEGORY_STUDIES, MAX_RARE_CATEGORY_FRACTION * len(self.studies.sizes)
                )
                has_rare_category |= (levels >= 0) & (study_counts <= max_count)
        return has_rare_category

    def is_naturally_small(self, column: ColumnProfile, rows: IndexArray) -> bool:
        """Return whether `rows` are far below their predictions as a trace or a small difference is."""
        residuals = self.residuals[column].in_table[rows]
        if compute_median(residuals) > 0:
            return False
        predictions = column.values[rows] / np.exp(residuals)
        return column.is_trace(rows) or is_explained_by_difference(
            column, rows, predictions, self.list_predictors(column)
        )

    @cached_property
    def study_offsets(self) -> StudyOffsets | None:
        """The residuals of the target in each named study, under a model of the others."""
        if self.target is None or not self.target.has_typical_size or not self.studies.is_from_source:
            return None
        inputs = [column for column in self.quantity_columns if column.name in self.table.schema.inputs]
        scales = np.ones(self.row_count)
        if expression := self.table.schema.model.scale:
            scales = evaluate_expression(expression, self.table.frame).to_numpy(float, na_value=np.nan)
        return compute_study_offsets(self.target, inputs, scales, self.studies.indices)

    def has_largest_residual(
        self, column: ColumnProfile, rows: IndexArray, *, within_study: bool = True
    ) -> BoolArray:
        """Return a mask of the `rows` in which `column` is an outlier, or has the largest scaled residual.

        One wrong value shifts the predictions of its whole row, but its own residual most. With
        `within_study`, residuals are relative to the study's other rows where there are any.
        """
        residuals = self.residuals[column]
        is_largest: BoolArray = residuals.is_outlier[rows]
        indices = np.flatnonzero(~is_largest)
        z_scores = residuals.compute_abs_z_scores(rows, within_study=within_study)
        for other in self.list_nearby_columns(column):
            if len(indices) and (other_residuals := self.residuals.get(other)):
                other_z_scores = other_residuals.compute_abs_z_scores(
                    rows[indices], within_study=within_study
                )
                # An outlier is not used in the predictions, so it explains no other residual.
                is_outlier = other_residuals.is_outlier[rows[indices]]
                indices = indices[is_outlier | (other_z_scores <= z_scores[indices])]
        is_largest[indices] = True
        return is_largest

    def is_beyond_other_studies(
        self, column: ColumnProfile, rows: IndexArray, factor: float = BEYOND_FACTOR
    ) -> bool:
        """Return whether the median of `rows` is `factor` above, or below, nearly all other studies' values.

        `rows` belong to one study.
        """
        sample = column.positive_sample_rows
        sample_studies = self.studies.indices[sample]
        study = int(self.studies.indices[rows[0]])
        other_rows = sample[sample_studies != study]
        other_values = column.values[other_rows]
        median = compute_median(column.values[rows])
        as_low_count = int(np.count_nonzero(other_values < median * factor))
        as_high_count = int(np.count_nonzero(other_values > median / factor))
        return min(as_low_count, as_high_count) <= len(other_values) * MAX_EXTREME_FRACTION

    @cached_property
    def duplicates(self) -> SuspectedDuplicates:
        """The rows that may repeat an earlier row."""
        return find_duplicates(self)
