"""Load the specimens to predict, and describe the rows that are invalid."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from frpcurate.config.files import PathOrName, read_rules
from frpcurate.core.errors import FrpcurateError, suggest_choices
from frpcurate.curation.certification.redaction.excluded_rows import locate_rows, select_discarded_rows
from frpcurate.curation.certification.redaction.replay import (
    drop_withheld_entries,
    has_withheld_entries,
    restore_withheld_entries,
)
from frpcurate.curation.certification.stored_audit import parse_stored_rules, parse_stored_schema
from frpcurate.curation.pipeline import Audit
from frpcurate.curation.prediction_input import (
    PredictionInput,
    load_prediction_input,
    remove_training_file_rules,
)
from frpcurate.modeling.model import CalibratedModel
from frpcurate.readers.source import SourceInput
from frpcurate.storage.hashes import hash_file

type PredictionSource = SourceInput | Mapping[str, object] | pd.Series

MAX_SUGGESTED_INPUTS = 30  # column names listed in an error message


def load_specimens(
    model: CalibratedModel,
    data: PredictionSource,
    required_columns: list[str],
    rules: PathOrName | None,
    encoding: str | None,
) -> PredictionInput:
    """Read `data` in the schema of `model`, and validate its `required_columns`.

    The parts of `rules` that apply only to the training file are ignored for any other file.
    """
    audit = model.data.audit
    # The model's schema differs from the certified one by its target, and the columns of its equation.
    schema = replace(parse_stored_schema(audit), value=model.dataset.schema)
    if isinstance(data, pd.Series):
        data = data[data.index.intersection(list(schema.value.columns))].dropna().to_dict()
    if isinstance(data, Mapping):
        if not data:
            raise FrpcurateError(
                f"The specimen has no values. The model needs: {', '.join(required_columns)}."
            )
        for name in data:
            if name not in schema.value.columns:
                suggestion = suggest_choices(name, required_columns, MAX_SUGGESTED_INPUTS)
                raise FrpcurateError(f"The model has no input {name!r}. {suggestion}")
        return load_prediction_input(data, schema, required_columns, None)
    if not isinstance(data, pd.DataFrame | str | PathLike):
        raise FrpcurateError(
            f"`data` must be a file, a DataFrame or one specimen as a dict, not a {type(data).__name__}."
        )
    user_rules = None if rules is None else read_rules(rules)
    if audit.rules_text:
        training_rules = parse_stored_rules(audit)
        is_file = not isinstance(data, pd.DataFrame) and Path(data).is_file()
        if is_file and hash_file(Path(str(data))) == audit.source.sha256:
            # The training file is read with the stored rules, so nothing is inferred.
            if user_rules is None:
                usable_rules = drop_withheld_entries(training_rules)
                rows = load_prediction_input(
                    data, schema, required_columns, usable_rules, encoding, check_positions=False
                )
                return (
                    _mark_excluded_rows(rows, audit) if has_withheld_entries(training_rules.value) else rows
                )
        elif user_rules:
            restored_rules = restore_withheld_entries(training_rules.value, user_rules.value)
            user_rules = replace(
                user_rules, value=remove_training_file_rules(user_rules.value, restored_rules)
            )
    return load_prediction_input(
        data, schema, required_columns, user_rules and drop_withheld_entries(user_rules), encoding
    )


def _mark_excluded_rows(rows: PredictionInput, audit: Audit) -> PredictionInput:
    """Return `rows` with an error on each row that `audit` excluded by a rule that is now withheld."""
    entries = select_discarded_rows(audit)
    reasons = ("set aside: " + entries["why"]).set_axis(locate_rows(rows.frame, entries))
    return replace(rows, row_errors=reasons.reindex(rows.row_errors.index).fillna(rows.row_errors))


def format_row_location(rows: PredictionInput, row_index: int) -> str:
    """Return the source name, sheet, row number and specimen label of the row at `row_index`."""
    if "row" not in rows.available_columns:
        return rows.name
    record = rows.frame.iloc[row_index]
    sheet = f"sheet {record['sheet']}, " if record["sheet"] else ""
    label = f" ({record['specimen']})" if pd.notna(record["specimen"]) else ""
    return f"{rows.name}, {sheet}row {record['row']}{label}"


def list_row_errors(rows: PredictionInput) -> list[str]:
    """Return the location and error message of each invalid row."""
    errors = rows.row_errors[rows.row_errors != ""]
    return [f"{format_row_location(rows, row_index)}: {error}" for row_index, error in errors.items()]
