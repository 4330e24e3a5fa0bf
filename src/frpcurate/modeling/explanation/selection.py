"""Selection of the specimens that get a force plot."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from frpcurate.core.arrays import IndexArray
from frpcurate.core.errors import FrpcurateError, suggest_choices

# The most specimen names that an error message lists.
MAX_LISTED_NAMES = 6


def select_specimens(specimens: pd.DataFrame, requested_names: Sequence[str]) -> dict[int, str]:
    """Map the position of each selected row of `specimens` to a description, which is empty if requested.

    With no `requested_names`, select the highest, the median and the lowest prediction.
    """
    if requested_names:
        return {_find_specimen(specimens, str(name)): "" for name in requested_names}
    order = np.argsort(specimens["predicted"].to_numpy(), kind="stable").tolist()
    return {
        order[-1]: "the highest prediction",
        order[len(order) // 2]: "the median prediction",
        order[0]: "the lowest prediction",
    }


def _find_specimen(specimens: pd.DataFrame, name: str) -> int:
    """Return the position of the one row of `specimens` that `name` identifies, or raise `FrpcurateError`."""
    identifiers = _create_identifiers(specimens)
    for name_format in identifiers:
        matches = _find_matches(identifiers[name_format], name)
        if len(matches) == 1:
            return int(matches[0])
        if len(matches) > 1:
            choices = [repr(_get_unique_name(identifiers, index)) for index in matches[:MAX_LISTED_NAMES]]
            if len(matches) > MAX_LISTED_NAMES:
                choices.append("...")
            raise FrpcurateError(f"{len(matches)} specimens fit {name!r}. Name one of: {', '.join(choices)}.")
    has_label = identifiers["label"] != ""
    known_names = identifiers.loc[has_label, "study_and_label" if ":" in name else "label"]
    suggestion = suggest_choices(name, known_names, max_listed=MAX_LISTED_NAMES)
    raise FrpcurateError(
        f"The model was fitted to no specimen {name!r}, or has no prediction for it. Give a label, "
        f"'STUDY: LABEL' or 'row NUMBER'. {suggestion}".strip()
    )


def _create_identifiers(specimens: pd.DataFrame) -> pd.DataFrame:
    """Return a column for each way to name `specimens`, from the shortest to the most specific."""
    keys = specimens[["source", "sheet", "study", "specimen"]].astype("str").fillna("")
    row = "row " + specimens["row"].astype("Int64").astype("str").fillna("")
    return pd.DataFrame(
        {
            "label": keys["specimen"],
            "study_and_label": keys["study"] + ": " + keys["specimen"],
            "row": row,
            "sheet_and_row": keys["sheet"] + " " + row,
            "source_sheet_and_row": keys["source"] + " " + keys["sheet"] + " " + row,
        }
    )


def _find_matches(candidates: pd.Series, name: str) -> IndexArray:
    """Return the positions of the `candidates` equal to `name`; if none is, ignore case and whitespace."""
    if not name.strip():
        return np.empty(0, np.intp)
    exact_matches = np.flatnonzero(candidates.str.strip() == name.strip())
    if len(exact_matches):
        return exact_matches
    return np.flatnonzero(candidates.map(_normalize_identifier) == _normalize_identifier(name))


def _get_unique_name(identifiers: pd.DataFrame, index: int) -> str:
    """Return the first identifier of the row at `index` that no other row has, or else its row number."""
    for name_format in identifiers:
        normalized = identifiers[name_format].map(_normalize_identifier)
        if (normalized == normalized.iloc[index]).sum() == 1:
            return " ".join(identifiers[name_format].iloc[index].split())
    return str(identifiers["row"].iloc[index]).strip()


def _normalize_identifier(identifier: str) -> str:
    """Remove the whitespace from `identifier`, and fold its case."""
    return "".join(identifier.split()).casefold()
