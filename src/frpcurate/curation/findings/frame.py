"""Conversion of finding groups to the table of findings, which has a line for each cell."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from frpcurate.config.yaml_writer import dump_yaml
from frpcurate.core.arrays import IndexArray, ObjectArray
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.findings.identifiers import compute_rowless_finding_id, format_ids, hash_values
from frpcurate.curation.findings.kinds import KIND_WEIGHTS
from frpcurate.curation.findings.severity import is_acceptable
from frpcurate.curation.findings.suggested_decisions import dump_subjects, dump_suggested_decisions
from frpcurate.curation.findings.targets import NO_ROW, describe_targets
from frpcurate.curation.reconciliation.decisions import SELECTOR_KEYS, SpecimenIndex
from frpcurate.curation.table import Table, format_values

# The columns that the user fills in.
ANSWER_COLUMNS = ("decision", "new_value", "reason")
FINDING_COLUMNS = (
    *("severity", "kind", "sheet", "cell", "row", "column", "value", "suggestion", "message"),
    *("study", "specimen", "cause", "summary", "fix", "accept", "id", *ANSWER_COLUMNS, "subject"),
)
SEVERITIES = ("error", "warning", "note")
# An error in the target affects every model; one in a column that no model uses matters least.
ROLE_WEIGHTS = frozendict(target=1.5, other=0.7)
EXTRA_COLUMN_WEIGHT = 0.7
SUGGESTION_DIGITS = 12
# A required column with at least this many empty cells, and this fraction, is reported as one error.
MIN_GAP_CELL_COUNT = 20
MIN_GAP_FRACTION = 0.1


class _ListedGroup(NamedTuple):
    """A `group` as it is listed, the `cause_index` of its cause, and whether a decision may accept it."""

    group: FindingGroup
    cause_index: int
    is_acceptable: bool


def list_findings(groups: Sequence[FindingGroup], table: Table, specimens: SpecimenIndex) -> pd.DataFrame:
    """Return a line for each cell of `groups`, by severity and then by confidence and impact."""
    if not groups:
        return create_empty_findings()
    groups = sorted(
        groups, key=lambda group: (SEVERITIES.index(group.severity), -_compute_priority(group, table))
    )
    listed_groups = sorted(_split_gaps(groups, len(table)), key=lambda listed: listed.cause_index)
    findings = _expand_groups(listed_groups)
    rows = findings["row_index"].to_numpy()
    locations = table.frame[["sheet", "row", "study", "specimen"]].astype({"row": "Int64"}).reindex(rows)
    findings = findings.join(locations.fillna({"sheet": ""}).reset_index(drop=True))
    findings = findings.join(_describe_cells(findings, table))
    # If a check explains a cell that also violates the schema, the error takes the check's suggestion.
    cell_suggestions = findings.groupby(["row_index", "column"])["suggestion"].transform("first")
    findings["suggestion"] = findings["suggestion"].fillna(
        cell_suggestions.where(findings["severity"] != "note")
    )
    is_repeated = findings.duplicated(["row_index", "column", "kind"]) & (rows != NO_ROW)
    findings = _add_decision_columns(findings[~is_repeated].reset_index(drop=True), table, specimens)
    findings["cause"] = pd.factorize(findings["cause"])[0] + 1
    findings = findings.assign(**dict.fromkeys(ANSWER_COLUMNS, pd.Series(dtype="str")))
    return findings[list(FINDING_COLUMNS)]


def create_empty_findings() -> pd.DataFrame:
    """Return a table of findings with no rows."""
    dtypes = dict.fromkeys(FINDING_COLUMNS, "str") | {"row": "Int64", "cause": "int64"}
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes.items()})


def _compute_priority(group: FindingGroup, table: Table) -> float:
    """Return the confidence of `group`, weighted by its kind and by the role of its column in `table`."""
    role_weight = 1.0
    if group.column in table.schema.columns:
        role_weight = ROLE_WEIGHTS.get(table.schema.columns[group.column].role, 1.0)
    elif group.column:
        role_weight = EXTRA_COLUMN_WEIGHT
    return group.confidence * KIND_WEIGHTS[group.kind] * role_weight


def _split_gaps(groups: Sequence[FindingGroup], row_count: int) -> Iterator[_ListedGroup]:
    """Yield `groups`, but a required column that is largely empty as one error, followed by notes."""
    cause_indices: dict[tuple[str, str | int], int] = {}
    for group_index, group in enumerate(groups):
        index = cause_indices.setdefault((group.severity, group.shared_cause or group_index), group_index)
        empty_count = len(group.rows)
        is_large = empty_count >= max(MIN_GAP_CELL_COUNT, MIN_GAP_FRACTION * row_count)
        if not (group.kind == "missing" and group.severity == "error" and is_large):
            yield _ListedGroup(group, index, is_acceptable(group))
            continue
        summary = (
            f"{group.column} has no value in {empty_count:,} of {row_count:,} rows, and the schema requires "
            "one. Give them a value or exclude them with a `reconcile` rule, or set them aside with "
            "--quarantine."
        )
        yield _ListedGroup(FindingGroup(group.kind, "error", summary, group.column), index, False)
        yield _ListedGroup(replace(group, severity="note"), index, False)


def _expand_groups(listed_groups: Sequence[_ListedGroup]) -> pd.DataFrame:
    """Return a line for each row of `listed_groups`, and one for each group that has no rows."""
    records = []
    rows = []
    original_rows = []
    messages: list[str] = []
    suggestions: list[float | str | None] = []
    for group, index, can_accept in listed_groups:
        line_count = max(len(group.rows), 1)
        summary = group.accepted_prefix + group.summary
        fix = dump_yaml(group.fix).rstrip() if group.fix else None
        rowless_id = (
            None if len(group.rows) else compute_rowless_finding_id(group.kind, group.column, group.summary)
        )
        records.append(
            {
                "severity": group.severity,
                "kind": group.kind,
                "column": group.column or None,
                "summary": summary,
                "cause": index,
                "group_fix": fix,
                "rowless_id": rowless_id,
                "is_acceptable": can_accept,
            }
        )
        no_rows = np.full(line_count, NO_ROW)
        rows.append(group.rows if len(group.rows) else no_rows)
        original_rows.append(no_rows if group.original_rows is None else group.original_rows)
        messages += [summary] * line_count if group.messages is None else group.messages
        suggestions += [None] * line_count if group.suggestions is None else group.suggestions
    group_frame = pd.DataFrame(records).astype(dict.fromkeys(["column", "group_fix", "rowless_id"], "str"))
    findings = group_frame.take(np.repeat(group_frame.index, list(map(len, rows)))).reset_index(drop=True)
    return findings.assign(
        row_index=np.concatenate(rows),
        original_row_index=np.concatenate(original_rows),
        message=pd.array(messages, "str"),
        table_suggestion=pd.Series(suggestions, dtype=object),
    )


def _describe_cells(findings: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Return the address, the text and the suggestion of each of `findings`, in the source's unit."""
    source_columns = [name for name, origin in table.origins.items() if origin.letters]
    # A finding about a whole row points to its label, or else to its first cell.
    default_column = "specimen" if "specimen" in source_columns or not source_columns else source_columns[0]
    row_findings = findings[findings["row_index"] != NO_ROW]
    parts = [pd.DataFrame(columns=["cell", "value", "suggestion"], dtype="str")]
    columns = row_findings["column"].fillna(default_column)
    for name, lines in row_findings[["row_index", "table_suggestion"]].groupby(columns):
        rows = lines["row_index"].to_numpy()
        cells = (table.raw_text if name in table.raw_text else table.frame)[name]
        description = {
            "cell": table.get_cell_addresses(name, rows),
            "value": format_values(cells.iloc[rows]),
            "suggestion": _format_suggestions(lines["table_suggestion"].to_numpy(), table, name, rows),
        }
        parts.append(pd.DataFrame(description).set_axis(lines.index))
    return pd.concat(parts).reindex(findings.index).fillna({"cell": ""})


def _format_suggestions(suggestions: ObjectArray, table: Table, column: str, rows: IndexArray) -> pd.Series:
    """Format the `suggestions` for `rows` of `column` as text, in the source's unit."""
    if table.is_number(column):
        numbers = np.array([item if isinstance(item, float | int) else np.nan for item in suggestions], float)
        converted = table.convert_to_source_unit(column, numbers, rows)
        suggestions = np.where(np.isnan(numbers), suggestions, converted)
    texts = [
        f"{item:.{SUGGESTION_DIGITS}g}" if isinstance(item, float) and not np.isnan(item) else item
        for item in suggestions.tolist()
    ]
    return pd.Series(texts, dtype="str")


def _add_decision_columns(findings: pd.DataFrame, table: Table, specimens: SpecimenIndex) -> pd.DataFrame:
    """Return `findings` with the columns `fix`, `accept`, `id` and `subject`."""
    kinds = findings["kind"]
    has_row = findings["row_index"] != NO_ROW
    targets = describe_targets(table, specimens, findings["row_index"].to_numpy(), findings["column"]).assign(
        now=findings["suggestion"],
        # The correction of a placeholder is an empty cell.
        has_suggestion=findings["suggestion"].notna() | (kinds == "placeholder"),
        accept=kinds.where(findings["is_acceptable"]),
    )
    ids = _compute_ids(findings, targets, table, specimens)
    is_correction = findings["column"].notna() & (kinds != "missing")
    fix_lines, accept_lines = dump_suggested_decisions(targets, is_correction)
    is_open = findings["is_acceptable"] & (findings["severity"] != "note")
    # Another spelling of a citation is corrected in all rows of its study, also those that do not repeat it.
    is_study_name = (kinds == "citation-variant") & (findings["column"] == "study") & targets["study"].notna()
    if is_study_name.any():
        targets.loc[is_study_name, ["specimen", "where", "occurrence", "all"]] = [None, None, None, True]
    return findings.assign(
        fix=findings["group_fix"].fillna(fix_lines.where(has_row)),
        accept=accept_lines.where(has_row & is_open),
        id=ids,
        subject=dump_subjects(targets),
    )


def _compute_ids(
    findings: pd.DataFrame, selectors: pd.DataFrame, table: Table, specimens: SpecimenIndex
) -> pd.Series:
    """Return the id of each of `findings`, whose rows have `selectors`."""
    hashes = _hash_rows(
        findings[["kind", "column"]], findings.groupby(["kind", "column"], dropna=False).ngroup()
    )
    hashes += _hash_rows(selectors[list(SELECTOR_KEYS)], findings["row_index"])
    # A duplicate is identified by the sum of both its rows, since sorting changes which one is reported.
    original_rows = findings["original_row_index"][findings["original_row_index"] != NO_ROW]
    original_selectors = specimens.build_selectors(original_rows.to_numpy(), table)
    hashes[original_rows.index] += _hash_rows(original_selectors, original_rows)
    return findings["rowless_id"].fillna(format_ids(hashes))


def _hash_rows(frame: pd.DataFrame, keys: pd.Series) -> IndexArray:
    """Hash each row of `frame`. Rows with equal `keys` are equal, and are hashed once."""
    _, first_indices, inverse = np.unique(keys.to_numpy(), return_index=True, return_inverse=True)
    distinct_rows = frame.iloc[first_indices].to_numpy(object, na_value="").tolist()
    return np.array(list(map(hash_values, distinct_rows)), dtype=np.int64)[inverse]
