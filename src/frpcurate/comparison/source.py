"""Present a raw file, an audit or certified data as one side of a comparison."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from frpcurate.config.schema import RESERVED_COLUMNS
from frpcurate.config.selectors import RowIndex
from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.core.serial_numbers import is_unordered_serial
from frpcurate.curation.loading import LoadedSource
from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.curation.table import Table
lazy from frpcurate.curation.answers.cells import undo_late_changes
lazy from frpcurate.curation.certification.certified import CertifiedData
lazy from frpcurate.curation.pipeline import Audit

# A type alias is evaluated lazily, so a comparison of raw files does not import the checks.
type OptionalAudit = Audit | None
type OptionalCertified = CertifiedData | None

# The columns that locate and name a row.
IDENTITY_COLUMNS = ("sheet", "row", "study", "specimen")
# A serial-number column has a value in at least this fraction of the rows.
MIN_SERIAL_FILLED_FRACTION = 0.9


@dataclass(frozen=True, eq=False)
class ComparisonSource:
    """The rows of `table`, at `row_indices`, that take part in a comparison.

    Everywhere else, a row index refers to `frame`. `is_guessed` is true if the columns were inferred
    rather than declared in a rule file.
    """

    name: str
    table: Table
    row_indices: IndexArray
    is_guessed: bool
    is_synthetic: bool
    audit: OptionalAudit = None
    certified: OptionalCertified = None

    @classmethod
    def from_data(cls, data: LoadedSource | Audit | CertifiedData) -> Self:
        """Select from `data` all raw rows, the audited rows that no rule excludes, or the certified rows."""
        if isinstance(data, LoadedSource):
            table = data.reconciled.table
            metadata = data.rules.value.source
            file_name = data.source.name
            name = metadata.name or file_name.rpartition(".")[0] or file_name
            return cls(name, table, np.arange(len(table)), bool(data.inferred), metadata.synthetic)
        certified = None
        if isinstance(data, CertifiedData):
            certified = data
            audit = data.audit
            row_indices = np.flatnonzero(audit.is_valid)
        else:
            audit = data
            row_indices = np.flatnonzero(audit.rows["excluded"].isna())
        provenance = audit.source
        is_guessed = bool(audit.inferred)
        return cls(
            provenance.name, audit.table, row_indices, is_guessed, provenance.synthetic, audit, certified
        )

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Return the selected rows. Text has dtype object, which is faster to index than Arrow strings."""
        return self._select_rows(self.table.frame)

    def _select_rows(self, table_frame: pd.DataFrame) -> pd.DataFrame:
        frame = table_frame.take(self.row_indices).reset_index(drop=True)
        frame = frame.fillna({"sheet": "", "study": "", "specimen": ""})
        return frame.astype({name: object for name in frame if frame[name].dtype.kind not in "fi"})

    @cached_property
    def row_index(self) -> RowIndex:
        """Return the index that resolves and builds row selectors for `frame`."""
        return RowIndex(self.frame)

    @cached_property
    def uncorrected_row_index(self) -> RowIndex:
        """Return the same index for the values that the rows had before the decisions of the audit."""
        if self.audit is None:
            return self.row_index
        return RowIndex(self._select_rows(undo_late_changes(self.table.frame, self.audit.ledger)))

    @cached_property
    def headers(self) -> Mapping[str, str]:
        """Map each data column's name to its header in the file."""
        origins = self.table.origins
        return {
            name: origins[name].header or name for name in self.table.columns if name not in RESERVED_COLUMNS
        }

    @cached_property
    def units(self) -> Mapping[str, str | None]:
        """Map each column's name to its unit, if known."""
        return {name: origin.unit for name, origin in self.table.origins.items()}

    @property
    def target(self) -> str:
        """Return the name of the test result's column."""
        return self.table.schema.target

    @cached_property
    def has_citations(self) -> bool:
        """Return whether the file names its studies, as opposed to their being inferred from values."""
        return any(
            study and not study.startswith(INFERRED_STUDY_PREFIX) for study in self.frame.study.unique()
        )

    @property
    def name_columns(self) -> list[str]:
        """Return `specimen`, and `study` if the file names its studies."""
        return ["specimen", "study"] if self.has_citations else ["specimen"]

    @cached_property
    def study_indices(self) -> IndexArray:
        """Number each row's study, from 0."""
        indices: IndexArray = pd.factorize(self.frame.study)[0]
        return indices

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Return the names of the data columns, except empty columns and serial numbers."""
        return tuple(
            name for name in self.headers if self.frame[name].notna().any() and not self._is_serial(name)
        )

    @property
    def number_columns(self) -> tuple[str, ...]:
        """Return the numeric `columns`."""
        return tuple(name for name in self.columns if self.is_number(name))

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Return the non-numeric `columns`."""
        return tuple(name for name in self.columns if not self.is_number(name))

    def is_number(self, column: str) -> bool:
        """Return whether `column` is numeric."""
        return self.table.is_number(column)

    def _is_serial(self, column: str) -> bool:
        """Return whether `column` only numbers the rows."""
        if column == self.target or not self.is_number(column):
            return False
        values = self.get_numbers(column)
        is_filled = np.count_nonzero(~np.isnan(values)) >= MIN_SERIAL_FILLED_FRACTION * len(values)
        return bool(is_filled) and is_unordered_serial(values)

    def get_numbers(self, column: str) -> FloatArray:
        """Return the numeric `column` as floats."""
        values: FloatArray = self.frame[column].to_numpy(dtype=float)
        return values

    def get_values(self, column: str, rows: pd.Series | IndexArray) -> np.ndarray:
        """Return the values of `column` at the row indices `rows`."""
        values: np.ndarray = self.frame[column].to_numpy()[rows]
        return values

    def get_identities(self, rows: pd.Series | IndexArray) -> pd.DataFrame:
        """Return the `IDENTITY_COLUMNS` at the row indices `rows`, reindexed from 0."""
        return self.frame[list(IDENTITY_COLUMNS)].take(rows).reset_index(drop=True)

    def get_resolutions(self, column: str) -> FloatArray:
        """Return the resolution of each value of `column`, or 0 for a computed or missing value."""
        return np.nan_to_num(self.table.get_resolution(column)[self.row_indices])

    def get_raw_cells(self, column: str, rows: pd.Series | IndexArray) -> pd.DataFrame:
        """Return the `address` and the `raw_text` of the cells of `column` at the row indices `rows`."""
        table_rows = self.row_indices[rows]
        raw_text = None
        if column in self.table.raw_text:
            raw_text = self.table.raw_text[column].take(table_rows).to_numpy()
        return pd.DataFrame(
            {"address": self.table.get_cell_addresses(column, table_rows), "raw_text": raw_text}
        )

    @cached_property
    def finding_messages(self) -> Mapping[tuple[int, str], str]:
        """Map a row index and a column to the audit's first warning or error about that cell."""
        if self.audit is None:
            return {}
        findings = self.audit.findings
        findings = findings[findings["severity"] != "note"].dropna(subset=["row", "column"])
        locations = self.frame[["sheet", "row"]].reset_index(names="row_index")
        findings = findings.astype({"sheet": object, "row": int}).merge(locations)
        findings = findings.drop_duplicates(["row_index", "column"])
        cells = zip(findings["row_index"], findings["column"], strict=True)
        return dict(zip(cells, findings["message"], strict=True))


def disambiguate_names(sources: Sequence[ComparisonSource]) -> tuple[ComparisonSource, ...]:
    """Return `sources`, with a number appended to each name that occurs more than once."""
    name_counts = Counter(source.name for source in sources)
    return tuple(
        replace(source, name=f"{source.name} ({number})") if name_counts[source.name] > 1 else source
        for number, source in enumerate(sources, start=1)
    )
