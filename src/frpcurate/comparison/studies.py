"""Match the studies of two sources in DuckDB, by shared specimens and by citation."""

import numpy as np
import pandas as pd

from frpcurate.comparison.decision_resolution import ResolvedDecisions
from frpcurate.comparison.source import ComparisonSource
from frpcurate.core.database import run_query
from frpcurate.linkage.citations import (
    MIN_SAME_STUDY_SIMILARITY,
    compute_citation_similarity,
    find_similar_citations,
    parse_citation,
)

SIMILARITY_DECIMALS = 2
# Two studies that the user calls the same outrank any two citations.
DECIDED_SIMILARITY = 2.0

_STUDY_OVERLAP_QUERY = """
    WITH shared_specimens AS (
        SELECT a_rows.study AS a_study, b_rows.study AS b_study, count(DISTINCT matches.a) AS shared
        FROM matches
        JOIN a_rows ON a_rows.row_index = matches.a
        JOIN b_rows ON b_rows.row_index = matches.b
        GROUP BY a_study, b_study
    ),
    -- A citation pair counts only if no other pair of either study is as similar.
    best_for_a AS (
        FROM citation_pairs
        QUALIFY count(*) OVER (PARTITION BY a_study ORDER BY similarity DESC) = 1
    ),
    same_citations AS (
        SELECT a_study, b_study FROM best_for_a
        QUALIFY count(*) OVER (PARTITION BY b_study ORDER BY similarity DESC) = 1
    ),
    a_sizes AS (SELECT study AS a_study, count(*) AS a_specimens FROM a_rows GROUP BY study),
    b_sizes AS (SELECT study AS b_study, count(*) AS b_specimens FROM b_rows GROUP BY study)
    SELECT a_study, b_study, coalesce(shared, 0) AS shared, a_specimens, b_specimens
    FROM shared_specimens
    FULL JOIN same_citations USING (a_study, b_study)
    JOIN a_sizes USING (a_study)
    JOIN b_sizes USING (b_study)
    WHERE a_study <> '' OR b_study <> ''
    ORDER BY a_study, b_study
"""


def _find_citation_pairs(
    a: ComparisonSource, b: ComparisonSource, decisions: ResolvedDecisions
) -> pd.DataFrame:
    """Return `a_study`, `b_study` and `similarity` for the citations of `a` and `b` that name one study."""
    a_studies = set(a.frame.study) if a.has_citations else set()
    b_studies = set(b.frame.study) if b.has_citations else set()
    candidates = [(study, study, 1.0) for study in a_studies & b_studies if parse_citation(study).authors]
    for first, second, similarity in find_similar_citations(a_studies | b_studies).itertuples(index=False):
        candidates += [(first, second, similarity), (second, first, similarity)]
    records = []
    for a_study, b_study, similarity in candidates:
        # Without a year, "Series 1" or "Li" in two sources need not be one study.
        has_year = parse_citation(a_study).year or parse_citation(b_study).year
        if a_study in a_studies and b_study in b_studies and has_year:
            records.append((a_study, b_study, similarity))
    decided = {*decisions.same_studies, *decisions.different_studies}
    records = [record for record in records if record[:2] not in decided]
    records += [(*studies, DECIDED_SIMILARITY) for studies in decisions.same_studies]
    dtypes = {"a_study": "str", "b_study": "str", "similarity": "float64"}
    return pd.DataFrame(records, columns=list(dtypes)).astype(dtypes)


def _get_row_studies(source: ComparisonSource) -> pd.DataFrame:
    """Return the `row_index` and the `study` of every row of `source`."""
    return source.frame[["study"]].astype("str").reset_index(names="row_index")


def match_studies(
    a: ComparisonSource, b: ComparisonSource, matches: pd.DataFrame, decisions: ResolvedDecisions
) -> pd.DataFrame:
    """Return the pairs of studies of `a` and `b` that share `matches` or a citation, as in studies.csv."""
    tables = {
        "matches": matches[["a", "b"]],
        "a_rows": _get_row_studies(a),
        "b_rows": _get_row_studies(b),
        "citation_pairs": _find_citation_pairs(a, b, decisions),
    }
    studies = run_query(_STUDY_OVERLAP_QUERY, tables).astype({"a_study": object, "b_study": object})
    similarities = np.full(len(studies), np.nan)
    if a.has_citations and b.has_citations:
        similarities[:] = list(
            map(compute_citation_similarity, studies.a_study, studies.b_study, strict=True)
        )
    is_decided = [
        pair in decisions.same_studies for pair in zip(studies.a_study, studies.b_study, strict=True)
    ]
    bases = np.select(
        [np.array(is_decided, dtype=bool), studies.shared == 0, similarities >= MIN_SAME_STUDY_SIMILARITY],
        ["your decision", "citation", "citation and specimens"],
        "specimens",
    )
    return studies.assign(similarity=similarities.round(SIMILARITY_DECIMALS), basis=bases)
