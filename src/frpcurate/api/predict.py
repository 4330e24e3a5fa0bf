"""Predict new specimens with a model."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.api.own_tests import match_own_tests
from frpcurate.api.specimens import PredictionSource, list_row_errors, load_specimens
from frpcurate.config.files import PathOrName
from frpcurate.core.errors import FrpcurateError
from frpcurate.modeling.dataset import Dataset
from frpcurate.modeling.directory import load_model
from frpcurate.modeling.model import CalibratedModel
from frpcurate.storage.files import write_file_atomically
from frpcurate.storage.tables import write_csv
from frpcurate.storage.validation import resolve_input_paths, validate_output_file
lazy from frpcurate.reports.predictions import build_predictions_page

type ModelLike = CalibratedModel | str | PathLike[str]

# These adjacent headers distinguish a file of predictions from any other file of the user's.
HEADER_SIGNATURE = b"predicted,lower,upper,characteristic,in_domain"
MAX_HEADER_BYTES = 65_536  # length of the file prefix that is searched for the signature
FIRST_DATA_ROW = 2  # `row` of a DataFrame's first record; the header is row 1


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """The result of `predict`: the input rows in order, each with a prediction or a reason for none."""

    model: CalibratedModel
    notes: tuple[str, ...]
    """Messages about inferred headers and units, derived columns and unused own tests."""
    refused: tuple[str, ...]
    """The location and error of each row that violates the schema."""
    refused_tests: tuple[str, ...]
    """The location and error of each own test that violates the schema."""
    _table: pd.DataFrame
    _input_paths: tuple[Path, ...]

    @property
    def table(self) -> pd.DataFrame:
        """Return a copy of the input columns, followed by the prediction columns."""
        return self._table.copy()

    @property
    def passed(self) -> bool:
        """Return whether all rows and own tests are valid."""
        return not (self.refused or self.refused_tests)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the table as one CSV file.

        Parameters
        ----------
        path : str or path
            The output file. Earlier predictions are replaced; an edited file is kept under another name.

        Returns
        -------
        Path
            The output file.

        Raises
        ------
        FrpcurateError
            If `path` is a directory, an input, or an existing file that does not hold predictions.
        """
        path = Path(path)
        validate_predictions_file(path, self._input_paths)
        with write_file_atomically(path, self._input_paths) as staging_path:
            write_csv(self._table, staging_path)
        return path

    def summary(self) -> dict[str, Any]:
        """Return the JSON-serializable summary that `--json` prints."""
        table = self._table
        schema = self.model.dataset.schema
        return {
            "learner": self.model.learner,
            "target": schema.target,
            "unit": schema.columns[schema.target].unit,
            "synthetic": self.model.data.synthetic,
            "rows": len(table),
            "rows_predicted": int(table["predicted"].notna().sum()),
            "rows_in_domain": int(table["in_domain"].sum()),
            "rows_informed": int((table["own_tests"] > 0).sum()) if "own_tests" in table else 0,
            "refused": [*self.refused, *self.refused_tests],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return "<Predictions of {target}: {rows:,} rows, {rows_in_domain:,} in the domain>".format_map(
            self.summary()
        )

    def _repr_html_(self) -> str:
        return build_predictions_page(
            self.model, self._table, [*self.notes, *self.refused_tests]
        ).render_iframe()


def predict(
    model: ModelLike,
    data: PredictionSource,
    *,
    own_tests: PredictionSource | None = None,
    rules: PathOrName | None = None,
    encoding: str | None = None,
) -> Predictions:
    """Predict specimens, with 90% prediction intervals and a check of the model's domain.

    Parameters
    ----------
    model : Model, str or path
        A fitted model, or its directory.
    data : str, path, DataFrame, mapping or Series
        The specimens. A mapping or Series is one specimen, in the schema's names and units.
    own_tests : same types as `data`, optional
        Measured specimens. They update the rows of the same `study`, or all rows if there is no
        such column.
    rules : str or path, optional
        A rule file, for files whose headers are not the schema's column names.
    encoding : str, optional
        The encoding of a text file.

    Returns
    -------
    Predictions
        One row per input row. An invalid row has a `reason` and no prediction.

    Raises
    ------
    FrpcurateError
        If a required column is missing, or `own_tests` are all invalid or cannot be matched to rows.

    Examples
    --------
    >>> data = audit(example("shear-b"), rules="shear-b").certify(quarantine=True)
    >>> table = predict(fit(data, "ridge"), data.table.head(3)).table
    >>> bool((table["lower"] < table["upper"]).all())
    True
    """
    model = model if isinstance(model, CalibratedModel) else load_model(model)
    schema = model.dataset.schema
    rows = load_specimens(model, data, model.required_columns, rules, encoding)
    is_valid = (rows.row_errors == "").to_numpy()
    notes = list(rows.notes)
    test_errors = []
    test_dataset = None
    row_groups = None
    if own_tests is not None:
        tests = load_specimens(model, own_tests, [*model.required_columns, schema.target], rules, encoding)
        test_dataset, row_groups, matching_notes = match_own_tests(model, tests, rows)
        row_groups = row_groups[is_valid]
        notes += [*tests.notes, *matching_notes]
        test_errors = list_row_errors(tests)
    if not model.is_calibrated_by_study:
        notes.append(
            f"{model.data.name} has too few studies, so the prediction intervals hold only for its own "
            "laboratories."
        )

    dataset = Dataset.from_frame(rows.frame[is_valid], schema).mask_target()
    predictions = model.predict_dataset(dataset, test_dataset, row_groups)
    predictions = predictions.set_axis(rows.frame.index[is_valid]).reindex(rows.frame.index)
    predictions["reason"] = predictions["reason"].fillna(rows.row_errors)
    inputs = rows.frame[list(rows.available_columns)]
    if isinstance(data, pd.DataFrame):
        # Return the caller's DataFrame, with its index and its empty rows.
        inputs = data
        predictions = predictions.set_axis(rows.frame["row"] - FIRST_DATA_ROW)
        predictions = predictions.reindex(range(len(data))).set_axis(data.index)
        predictions["reason"] = predictions["reason"].fillna("this row holds no specimen")
    predictions["in_domain"] = predictions["in_domain"].eq(True)
    if test_dataset is not None:
        predictions["own_tests"] = predictions["own_tests"].fillna(0).astype(int)
    if model.data.synthetic:
        predictions["fitted_on"] = "synthetic data"
    inputs = inputs.rename(columns={name: f"{name} (given)" for name in predictions})
    return Predictions(
        model,
        notes=tuple(dict.fromkeys(notes)),
        refused=tuple(list_row_errors(rows)),
        refused_tests=tuple(test_errors),
        _table=pd.concat([inputs, predictions], axis=1),
        _input_paths=resolve_input_paths(data, own_tests, rules, *model.data.input_paths),
    )


def validate_predictions_file(path: Path, input_paths: tuple[Path, ...]) -> None:
    """Raise an error unless `path` can take predictions that are computed from `input_paths`."""
    if path.is_dir() or path.suffix.lower() in {".xlsx", ".xls", ".ods", ".parquet"}:
        raise FrpcurateError(f"Predictions are one CSV file, and {path} is not. Try --out predicted.csv.")
    validate_output_file(path, input_paths)
    if path.exists() and not (path.is_file() and _is_empty_or_predictions(path)):
        raise FrpcurateError(
            f"{path} is not a file of predictions, so it is not replaced. Choose another --out."
        )


def _is_empty_or_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        prefix = file.read(MAX_HEADER_BYTES)
    return not prefix or HEADER_SIGNATURE in prefix
