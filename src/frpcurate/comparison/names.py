"""Derive the citation and the bare label under which each row of two sources is linked."""

import string
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.graph import find_components
from frpcurate.linkage.label_parsing import parse_label, remove_common_remarks
from frpcurate.linkage.name_similarity import get_first_author

# A placeholder author's distinguishing letters repeat this often, which exceeds any misspelling.
PLACEHOLDER_REPEAT_COUNT = 4


def _get_citations(source: ComparisonSource) -> list[str]:
    """Return each row's study in `source`. Inferred studies are blank, since they are no evidence."""
    return source.frame.study.tolist() if source.has_citations else [""] * len(source.frame)


def _parse_names(source: ComparisonSource, known_authors: Collection[str]) -> pd.DataFrame:
    """Return `study` and `specimen` for each row of `source`. A citation in a label replaces the study."""
    labels = remove_common_remarks(source.frame.specimen.tolist())
    records = []
    for study, label in zip(_get_citations(source), labels, strict=True):
        parsed = parse_label(label, study, known_authors)
        records.append((parsed.citation or study, parsed.label))
    return pd.DataFrame(records, columns=["study", "specimen"], dtype=object)


def _build_placeholder_citation(number: int) -> str:
    """Return a citation whose author differs from that of any other `number` by more than a misspelling."""
    letters = "".join(string.ascii_lowercase[int(digit)] for digit in str(number))
    return "Decided" + letters * PLACEHOLDER_REPEAT_COUNT


def parse_row_names(
    a: ComparisonSource, b: ComparisonSource, same_studies: Sequence[tuple[str, str]] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `study` and `specimen` for each row of `a`, and for each row of `b`.

    The studies of `a` and `b` that `same_studies` connects get one citation.
    """
    known_authors = {get_first_author(study) for study in {*_get_citations(a), *_get_citations(b)}}
    a_names = _parse_names(a, known_authors)
    b_names = _parse_names(b, known_authors)
    if same_studies:
        a_codes, a_studies = pd.factorize(np.array([a_study for a_study, _ in same_studies]))
        b_codes, b_studies = pd.factorize(np.array([b_study for _, b_study in same_studies]))
        components = find_components(len(a_studies) + len(b_studies), a_codes, b_codes + len(a_studies))
        sides = ((a, a_names, a_studies, 0), (b, b_names, b_studies, len(a_studies)))
        for source, names, studies, start in sides:
            for study, component in zip(studies, components[start:], strict=False):
                names.loc[source.frame.study == study, "study"] = _build_placeholder_citation(component)
    return a_names, b_names
