"""Merge certified databases."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from frpcurate.api.certified import Certified, CertifiedLike, resolve_certified
from frpcurate.api.compare import find_decisions_file, read_decisions
from frpcurate.comparison.merging import MergedSources, merge_sources
from frpcurate.curation.certification.directory import save_certified
from frpcurate.reports.comparison.pages import build_merge_page
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.tables import write_csv
from frpcurate.storage.validation import resolve_input_paths


class MergeResult(Certified):
    """Certified data, as `merge` returns it, with the provenance of its rows and the sources' conflicts."""

    _merged: MergedSources
    _sources: Sequence[Certified]

    @classmethod
    def _from_merged_sources(
        cls, merged: MergedSources, sources: Sequence[Certified], extra_input_paths: Sequence[Path]
    ) -> Self:
        """Wrap `merged`, the merge of `sources`. Saving never overwrites `extra_input_paths`."""
        result = cls.from_certified(merged.certified, extra_input_paths)
        object.__setattr__(result, "_merged", merged)
        object.__setattr__(result, "_sources", sources)
        return result

    @property
    def provenance(self) -> pd.DataFrame:
        """Return, for every row of every source, its row in the merged data and whether it was kept."""
        return self._merged.provenance.copy()

    @property
    def conflicts(self) -> pd.DataFrame:
        """Return the cells of shared specimens that differ by more than rounding."""
        return self._merged.conflicts.copy()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write a certified directory, with `provenance.csv`, `conflicts.csv` and a report.

        Parameters
        ----------
        folder : str or path-like
            The output directory, which `load` and every command accept.

        Returns
        -------
        pathlib.Path
            The output directory.
        """
        with write_directory_atomically(folder, ResultKind.MERGE, self.input_paths) as staging_directory:
            save_certified(self, staging_directory)
            write_csv(self._merged.provenance, staging_directory / "provenance.csv")
            write_csv(self._merged.conflicts, staging_directory / "conflicts.csv")
            build_merge_page(self._merged, self._sources).save(staging_directory / "report.html")
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the counts that `frpcurate merge --json` prints."""
        certificate = self.certificate
        return {
            "name": self.name,
            "synthetic": self.synthetic,
            "rows_in": certificate["merge"]["rows"],
            "repeats": certificate["merge"]["repeats"],
            "specimens": len(self),
            "studies": certificate["result"]["studies"],
            "groups": certificate["result"]["groups"],
            "review": certificate["merge"]["review"],
            "conflicts": len(self._merged.conflicts),
            "transcription_error": {name: dict(error) for name, error in self.transcription_error.items()},
            "unused_decisions": list(self._merged.unused_decisions),
        }

    def _repr_html_(self) -> str:
        return build_merge_page(self._merged, self._sources).render_iframe()


def merge(
    *sources: CertifiedLike, decisions: str | PathLike[str] | None = None, name: str = ""
) -> MergeResult:
    """Join certified databases of one schema, with each specimen once and each study under one name.

    Two rows that may be distinct tests are both kept, in one group.

    Parameters
    ----------
    *sources : Certified, str or path-like
        Certified data or its directories. Where they disagree, the earlier source takes precedence,
        except in a cell that a decision has corrected or confirmed.
    decisions : str or path-like, optional
        A decisions file, or the output directory of a comparison that holds one.
    name : str, optional
        The name of the merged database. By default it joins the names of `sources`.

    Returns
    -------
    MergeResult
        The merged certified data.

    Raises
    ------
    FrpcurateError
        If there are fewer than two sources, one is not certified, or their schemas differ.

    Examples
    --------
    >>> import frpcurate as fc
    >>> beams = fc.audit(fc.example("shear-b"), rules="shear-b").certify(quarantine=True)
    >>> len(fc.merge(beams, beams)) == len(beams)
    True
    """
    datasets = [resolve_certified(source) for source in sources]
    decisions_paths = resolve_input_paths(find_decisions_file(decisions))
    merged = merge_sources(datasets, read_decisions(decisions), name)
    return MergeResult._from_merged_sources(merged, datasets, decisions_paths)
