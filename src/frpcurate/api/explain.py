"""Explain a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.api.predict import ModelLike
from frpcurate.core.errors import FrpcurateError
from frpcurate.core.workers import ONE_JOB_PER_CORE, use_workers
from frpcurate.curation.certification.redaction.certified_data import redact_excluded_rows
from frpcurate.modeling.directory import load_model
from frpcurate.modeling.explanation import ExplanationTables, explain_model
from frpcurate.modeling.model import CalibratedModel
from frpcurate.storage.directories import write_directory_atomically
from frpcurate.storage.manifest import ResultKind
from frpcurate.storage.tables import write_csv
lazy from frpcurate.reports.explanation import ExplanationReport, build_explanation_report


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `explain`: SHAP values and partial dependence on a model's training data."""

    model: CalibratedModel
    tables: ExplanationTables
    _jobs: int = 1

    @property
    def importance(self) -> pd.DataFrame:
        """Return one row per input, in descending order of mean absolute SHAP value."""
        return self.tables.importance.copy()

    @property
    def shap(self) -> pd.DataFrame:
        """Return one row per specimen and input. The contributions and `baseline` sum to `predicted`."""
        return self.tables.to_long_frame()

    @property
    def partial_dependence(self) -> pd.DataFrame:
        """Return the mean prediction at each grid value of each input."""
        return self.tables.partial_dependence.copy()

    def save(self, folder: str | PathLike[str]) -> Path:
        """Write the report, its tables, and each figure as SVG and PDF.

        Parameters
        ----------
        folder : str or path
            The output directory. It is written atomically.

        Returns
        -------
        Path
            The output directory.

        Raises
        ------
        StorageError
            If the directory holds an input or another kind of result, or cannot be replaced.
        """
        tables = {
            "importance": self.importance,
            "shap": self.shap,
            "partial-dependence": self.partial_dependence,
        }
        input_paths = self.model.data.input_paths
        with write_directory_atomically(folder, ResultKind.EXPLANATION, input_paths) as staging_directory:
            for name, frame in tables.items():
                write_csv(frame, staging_directory / f"{name}.csv")
            self._report.save(staging_directory)
        return Path(folder)

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        tables = self.tables
        importance = tables.importance.set_index("input")
        return {
            "learner": self.model.learner,
            "data": self.model.data.name,
            "synthetic": self.model.data.synthetic,
            "rows": len(tables.specimens),
            "rows_unexplained": tables.unexplained_count,
            "method": tables.shap_method,
            "scale": "log" if tables.is_log_scale else "target",
            "baseline": tables.baseline,
            "importance": importance["importance"].to_dict(),
            "share": importance["share"].to_dict(),
        }

    @cached_property
    def _report(self) -> ExplanationReport:
        """Build the report, with the values of excluded rows redacted."""
        redacted_model = replace(self.model, data=redact_excluded_rows(self.model.data))
        with use_workers(self._jobs, is_short=True):
            return build_explanation_report(redacted_model, self.tables)

    def __repr__(self) -> str:
        label = "synthetic " if self.model.data.synthetic else ""
        rows = f"{len(self.tables.specimens):,} {label}specimens"
        return f"<Explanation of {self.model.learner!r} on {rows} of {self.model.data.name!r}>"

    def _repr_html_(self) -> str:
        return self._report.page.render_iframe()


def explain(
    model: ModelLike, *, specimen: str | Sequence[str] = (), jobs: int = ONE_JOB_PER_CORE
) -> Explanation:
    """Compute the SHAP values, interactions and partial dependence of a model.

    Parameters
    ----------
    model : Model, str or path
        A fitted model, or its directory.
    specimen : str or sequence of str, optional
        The specimens that get a force plot, each as its label, "STUDY: LABEL" or "row 12".
        Defaults to those with the highest, median and lowest predictions.
    jobs : int, default -1
        The number of processes, or -1 for one per core, up to six. The results do not depend on it.

    Returns
    -------
    Explanation
        The tables `importance`, `shap` and `partial_dependence`.

    Raises
    ------
    FrpcurateError
        If `model` is not a model, or a name in `specimen` does not identify a specimen.

    Examples
    --------
    >>> data = audit(example("shear-b"), rules="shear-b").certify(quarantine=True)
    >>> round(float(explain(fit(data, "ridge")).importance["share"].sum()), 6)
    1.0
    """
    if not isinstance(model, CalibratedModel | str | PathLike):
        raise FrpcurateError(
            f"`explain` takes a model or its directory, not a {type(model).__name__}. Use `fit` first."
        )
    specimen_names = list(map(str, [specimen] if pd.api.types.is_scalar(specimen) else specimen))
    # A user's estimator stays in this process, since it may not be picklable.
    is_custom = isinstance(model, CalibratedModel) and hasattr(model.fitted, "estimator")
    with use_workers(1 if is_custom else jobs, [__name__], is_short=True):
        model = model if isinstance(model, CalibratedModel) else load_model(model)
        tables = explain_model(model.fitted, model.dataset, specimen_names, model.seed)
    return Explanation(model, tables, jobs)
