"""The decisions that would correct, exclude or accept each finding, and the subject of an answer to it."""

import json
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frpcurate.config.yaml_writer import dump_flow_yaml
from frpcurate.curation.reconciliation.decisions import SELECTOR_KEYS

# A list is no valid value, so a rule file rejects this until the user replaces it.
VALUE_TO_FILL_IN = ("the right value",)
LIST_ITEM_PREFIX = "  - "
_ENTRY_SEPARATOR = ", "

type Dump = Callable[[Mapping[str, object]], str]


def dump_subjects(targets: pd.DataFrame) -> pd.Series:
    """Return the `subject` of each of `targets`: all that an answer needs, as JSON.

    `targets` has the `SELECTOR_KEYS`, `all`, `column`, `was`, `now`, `has_suggestion`, `is_numeric` and
    `accept`. The text is ASCII, so it survives a spreadsheet program that rewrites numbers and encodings.
    """
    has_column = targets["column"].notna()
    entries = [
        *(_dump_entries(json.dumps, key, targets[key]) for key in (*SELECTOR_KEYS, "all", "column")),
        _dump_entries(json.dumps, "was", targets["was"], has_column),
        _dump_entries(json.dumps, "now", targets["now"], targets["has_suggestion"]),
        _dump_entries(json.dumps, "numeric", True, targets["is_numeric"]),
        _dump_entries(json.dumps, "accept", targets["accept"]),
    ]
    return _join_entries(entries)


def dump_suggested_decisions(targets: pd.DataFrame, is_correction: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return the rule-file lines that settle, and that accept, each of `targets`, as in `dump_subjects`.

    The first corrects the cell where `is_correction` is true, and otherwise excludes the row.
    """
    selector = [_dump_entries(dump_flow_yaml, key, targets[key]) for key in SELECTOR_KEYS]
    column = _dump_entries(dump_flow_yaml, "column", targets["column"])
    has_suggestion = targets["has_suggestion"]
    fix_entries = [
        *selector,
        _dump_entries(dump_flow_yaml, "all", targets["all"]),
        _dump_entries(dump_flow_yaml, "column", targets["column"], is_correction),
        _dump_entries(dump_flow_yaml, "was", targets["was"], is_correction),
        _dump_entries(dump_flow_yaml, "now", targets["now"], is_correction & has_suggestion),
        _dump_entries(dump_flow_yaml, "now", VALUE_TO_FILL_IN, is_correction & ~has_suggestion),
        _dump_entries(dump_flow_yaml, "exclude", True, ~is_correction),
    ]
    accept_entries = [*selector, _dump_entries(dump_flow_yaml, "accept", targets["accept"]), column]
    return _join_entries(fix_entries, LIST_ITEM_PREFIX), _join_entries(accept_entries, LIST_ITEM_PREFIX)


def _dump_entries(dump: Dump, key: str, values: object, is_present: pd.Series | None = None) -> pa.Array:
    """Dump `key` with each of `values`, a Series or a constant, as an entry of a flow mapping.

    Each distinct value is dumped once, which is ten times faster than dumping a mapping for each row. An
    entry ends with its separator, and is empty unless `is_present`, by default where there is a value.
    """
    if isinstance(values, pd.Series):
        codes, distinct = pd.factorize(values)
        distinct_values = [*distinct.tolist(), None]
        mask = codes >= 0 if is_present is None else is_present.to_numpy()
        codes = np.where(codes >= 0, codes, len(distinct))
    else:
        assert is_present is not None
        codes = np.zeros(len(is_present), dtype=np.intp)
        distinct_values = [values]
        mask = is_present.to_numpy()
    entries = [dump({key: value})[1:-1] + _ENTRY_SEPARATOR for value in distinct_values]
    return pa.array([*entries, ""], pa.string()).take(np.where(mask, codes, len(entries)))


def _join_entries(entries: list[pa.Array], prefix: str = "") -> pd.Series:
    """Return `prefix` and the flow mapping of each row of `entries`, which `_dump_entries` returned."""
    content = pc.ascii_rtrim(pc.binary_join_element_wise(*entries, ""), _ENTRY_SEPARATOR)
    return pd.Series(pc.binary_join_element_wise(prefix + "{", content, "}", ""), dtype="str")
