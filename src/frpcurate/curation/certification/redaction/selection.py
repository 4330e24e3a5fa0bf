"""Which entries of a rule file quote the values of excluded rows."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from frpcurate.config.rules import Decision, ReconcileRule
from frpcurate.config.selectors import normalize_name
from frpcurate.core.arrays import BoolArray
from frpcurate.curation.certification.redaction.excluded_rows import ExcludedRows
from frpcurate.curation.certification.redaction.masking import NUMBER_PATTERN, WITHHELD, PrivateValues
from frpcurate.curation.reconciliation.members import EMPTY_VALUE, SPECIMEN_SEPARATOR, VALUE_SEPARATOR
lazy from frpcurate.config import expressions

# A quoted column name, which is skipped, a text literal, or a number literal.
_SQL_TOKEN = re.compile(
    rf""""(?:[^"]|"")*"|'(?P<text>(?:[^']|'')*)'|(?<![\w.])(?P<number>{NUMBER_PATTERN})"""
)
_INEQUALITY = re.compile(r"[<>]|!=|\bbetween\b", re.IGNORECASE)
_CORRECTION_KEYS = ("where", "was", "now", "why")


def find_withheld_keys(decision: Decision, excluded_rows: ExcludedRows) -> Sequence[str]:
    """Return the keys of `decision` whose values belong to excluded rows."""
    if decision.exclude:
        # The reason stays, because a package lists it.
        return ["where"] if quotes_excluded_value(decision.where, excluded_rows) else []
    is_selected = _match_labels(decision, excluded_rows)
    if decision.accept:
        is_only_excluded = is_selected.any() and excluded_rows.is_excluded[is_selected].all()
        is_private = is_only_excluded or _quotes_private_value(decision.where, excluded_rows)
        return ["where", "why"] if is_private else []
    if decision.column not in excluded_rows.value_columns:
        is_private = _quotes_private_value(decision.where, excluded_rows)
        return (
            ["where"] if is_private and not _corrects_used_row(decision, is_selected, excluded_rows) else []
        )

    has_old_value = is_selected & _match_old_value(decision, excluded_rows)
    if has_old_value.any():
        is_selected = has_old_value
    if not excluded_rows.is_discarded[is_selected].any():
        return []
    return [] if _corrects_used_row(decision, is_selected, excluded_rows) else _CORRECTION_KEYS


def _corrects_used_row(decision: Decision, is_selected: BoolArray, excluded_rows: ExcludedRows) -> bool:
    """Return whether `decision` corrects one of the `is_selected` rows that certified values depend on."""
    audit = excluded_rows.audit
    ledger = audit.ledger
    is_own_entry = (ledger["rule"] == "decision") & (ledger["column"] == decision.column)
    is_own_entry &= ledger["why"].isin([decision.why, decision.reason])
    is_corrected = np.isin(np.arange(len(audit.table)), excluded_rows.ledger_row_indices[is_own_entry])
    if decision.now is None:
        # Emptying a cell whose text is no number changes no value, so the ledger has no entry for it.
        is_corrected |= audit.table.frame[decision.column].isna().to_numpy()
    return bool((is_selected & is_corrected & ~excluded_rows.is_discarded).any())


def _match_labels(decision: Decision, excluded_rows: ExcludedRows) -> BoolArray:
    """Return a mask of the rows that have, or once had, the study and specimen that `decision` names."""
    is_match = np.ones(len(excluded_rows.audit.table), dtype=bool)
    for column, label in (("study", decision.study), ("specimen", decision.specimen)):
        if label is not None:
            is_match &= _match_any_state(column, label, excluded_rows)
    return is_match


def _match_old_value(decision: Decision, excluded_rows: ExcludedRows) -> BoolArray:
    """Return a mask of the rows whose cell held the `was` of the correction `decision`."""
    assert decision.column is not None
    if decision.was is not None:
        return _match_any_state(decision.column, decision.was, excluded_rows)
    raw_text = excluded_rows.audit.table.raw_text
    if decision.column not in raw_text:
        return np.ones(len(excluded_rows.audit.table), dtype=bool)
    return np.asarray(raw_text[decision.column].isna())


def _match_any_state(column: str, expected: str, excluded_rows: ExcludedRows) -> BoolArray:
    """Return a mask of the rows in which `column` is `expected` in the source, the ledger or the table."""
    audit = excluded_rows.audit
    is_column_entry = (audit.ledger["column"] == column).to_numpy()
    was_expected = _match_value(audit.ledger["before"][is_column_entry], expected)
    changed_rows = excluded_rows.ledger_row_indices[is_column_entry][was_expected]
    is_match = np.isin(np.arange(len(audit.table)), changed_rows)
    for frame in (audit.table.raw_text, audit.table.frame):
        if column in frame:
            is_match |= _match_value(frame[column], expected)
    return is_match


def _match_value(values: pd.Series, expected: str) -> BoolArray:
    codes, distinct_values = pd.factorize(values)
    normalized = _normalize_value(expected)
    matching_codes = [
        code for code, value in enumerate(distinct_values.tolist()) if _normalize_value(value) == normalized
    ]
    return np.isin(codes, matching_codes)


def _normalize_value(value: float | str) -> float | str:
    text = normalize_name(str(value))
    return float(number) if re.fullmatch(f"-?{NUMBER_PATTERN}", number := text.replace(",", ".")) else text


def changes_only_excluded_rows_by_value(rule: ReconcileRule, excluded_rows: ExcludedRows) -> bool:
    """Return whether `rule` quotes a private value, and changes no row that certified values depend on."""
    ledger = excluded_rows.audit.ledger
    is_own_entry = (ledger["rule"] == "reconcile") & (ledger["why"] == rule.why)
    is_own_entry &= ledger["column"].isin(list(rule.set))
    changed_rows = excluded_rows.ledger_row_indices[is_own_entry]
    if not excluded_rows.is_discarded[changed_rows].all():
        return False
    private_values = excluded_rows.get_private_values()
    new_values = [value for value in rule.set.values() if value]
    new_literals = [*new_values, *(literal for value in new_values for literal in _extract_literals(value))]
    if any(map(private_values.is_private, new_literals)):
        return True
    return any(_quotes_private_value(expression, excluded_rows) for expression in (rule.when, *new_values))


def _quotes_private_value(expression: str | None, excluded_rows: ExcludedRows) -> bool:
    """Return whether `expression` has a literal that, in a column that it names, only excluded rows have."""
    pairs = _pair_literals_with_values(expression, excluded_rows)
    return any(values.is_private(literal) for literal, values in pairs)


def quotes_excluded_value(condition: str | None, excluded_rows: ExcludedRows) -> bool:
    """Return whether the `condition` of an exclusion states a value of the rows that it selects.

    An equality does so even if other rows have that value too. The bound of an inequality does not.
    """
    if _INEQUALITY.search(condition or ""):
        return _quotes_private_value(condition, excluded_rows)
    pairs = _pair_literals_with_values(condition, excluded_rows)
    return any(values.excluded.has_value(literal) or values.is_private(literal) for literal, values in pairs)


def _pair_literals_with_values(
    expression: str | None, excluded_rows: ExcludedRows
) -> Iterator[tuple[float | str, PrivateValues]]:
    """Yield each literal of `expression` with the values of each column that it names."""
    if not expression:
        return
    for column in _list_named_columns(expression, excluded_rows):
        values = excluded_rows.get_private_values(column)
        yield from ((literal, values) for literal in _extract_literals(expression))


def _list_named_columns(expression: str, excluded_rows: ExcludedRows) -> list[str]:
    """Return the value columns that `expression` reads, or all of them if it cannot be resolved."""
    try:
        used_columns = expressions.find_used_columns(expression, excluded_rows.audit.table.frame.columns)
    except expressions.ExpressionError:
        # The new value of a text column is no expression, and a stale condition may name any column.
        return list(excluded_rows.value_columns)
    return [column for column in used_columns if column in excluded_rows.value_columns]


def _extract_literals(expression: str) -> list[float | str]:
    literals: list[float | str] = []
    for match in _SQL_TOKEN.finditer(expression):
        if match["number"]:
            literals.append(float(match["number"]))
        elif match["text"]:
            text = match["text"].replace("''", "'")
            literals += [text, _normalize_value(text)]
    return literals


class MemberListMasker:
    """Masks the entries under `members` that identify an excluded row by its measured values."""

    def __init__(self, excluded_rows: ExcludedRows) -> None:
        self._excluded_rows = excluded_rows
        self._rows_by_value: dict[float | str, set[int]] = defaultdict(set)
        audit = excluded_rows.audit
        columns = [frame[name] for frame in (audit.table.raw_text, audit.table.frame) for name in frame]
        columns.append(audit.ledger["before"].set_axis(excluded_rows.ledger_row_indices))
        for column in columns:
            if column.name not in ("sheet", "row"):
                for row, value in column.dropna().items():
                    self._rows_by_value[_normalize_value(value)].add(row)

    def mask_members(self, study: str, members: str) -> str:
        """Return the list `members` of `study`, with `WITHHELD` for each entry of an excluded row."""
        study_rows = self._rows_by_value.get(_normalize_value(study), set())
        entries = members.split(SPECIMEN_SEPARATOR)
        return SPECIMEN_SEPARATOR.join(
            entry.replace(entry.strip(), WITHHELD) if self._is_private(entry, study_rows) else entry
            for entry in entries
        )

    def _is_private(self, entry: str, study_rows: set[int]) -> bool:
        texts = [text.strip() for text in entry.split(VALUE_SEPARATOR)]
        values = [_normalize_value(text) for text in texts if text not in ("", EMPTY_VALUE)]
        if not values:
            return False
        rows = set.intersection(*(self._rows_by_value.get(value, set()) for value in values))
        indices = sorted(rows & study_rows or rows)
        if not indices or not self._excluded_rows.is_discarded[indices].all():
            return False
        label = self._excluded_rows.audit.table.frame["specimen"].iloc[indices[0]]
        return values != [_normalize_value(label)]
