"""Carry the sources' full references over to the study names of their merge."""

from collections.abc import Sequence

import pandas as pd

from frpcurate.core.arrays import BoolArray
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.reconciliation.references import REFERENCE_SEPARATOR


def merge_references(
    datasets: Sequence[CertifiedData], studies: pd.Series, is_kept: BoolArray
) -> dict[str, str]:
    """Return the full reference of each merged study, from the first of `datasets` that has one.

    `studies` holds the merged study name of every row of `datasets`, and `is_kept` marks the merge's rows.
    """
    tables = [
        pd.DataFrame(
            {"source": index, "reference": dataset.table["study"].map(dict(dataset.audit.references))}
        )
        for index, dataset in enumerate(datasets)
    ]
    rows = pd.concat(tables, ignore_index=True).assign(study=studies)
    rows = rows[studies.isin(studies[is_kept])].dropna().drop_duplicates()
    is_first_source = rows["source"] == rows.groupby("study")["source"].transform("min")
    references = rows[is_first_source].groupby("study", sort=False)["reference"]
    return {study: REFERENCE_SEPARATOR.join(texts) for study, texts in references}
