"""A whole study whose results are far from what the other studies predict."""

from collections.abc import Iterator

import numpy as np

from frpcurate.core.arrays import BoolArray, IndexArray
from frpcurate.core.precision import format_number, round_significant
from frpcurate.core.robust_statistics import compute_median, compute_robust_std
from frpcurate.curation.checks.check import MAX_CITATION_LENGTH, Check, create_finding_group
from frpcurate.curation.findings.groups import FindingGroup
from frpcurate.curation.profiling.column_profile import ColumnProfile
from frpcurate.curation.profiling.table_profile import TableProfile

MIN_STUDY_SIZE = 3
# A study's median residual exceeds this factor, and this many standard deviations of the studies' medians.
MIN_FACTOR = 2.0
MIN_Z_SCORE = 3.5
# Without a `scale` in the schema, a power law may miss a change of mechanism. A warning then needs this.
MIN_EMPIRICAL_Z_SCORE = 6.0
# It also needs this factor, unless the glossary knows the result: another material may give any smaller one.
MIN_EMPIRICAL_FACTOR = 8.0
# Where the studies' medians scatter by more than this, in logarithms, the inputs do not explain the result.
MAX_STUDY_STD = 0.3
# This fraction of the study's rows have at least this fraction of its median residual.
MIN_CONSISTENT_FRACTION = 2 / 3
MIN_RESIDUAL_FRACTION = 0.5
# Beyond this leverage, the study's inputs are unlike the others', and the prediction is an extrapolation.
MAX_LEVERAGE = 1.0
# The fraction of a study's residual that the most similar specimens of other studies may share.
MAX_NEIGHBOR_FRACTION = 0.25
WARNING_CONFIDENCE = 0.6
NOTE_CONFIDENCE = 0.3
FACTOR_DIGITS = 2


class UnusualStudyCheck(Check):
    """Report the results of a study that are consistently off by a large factor."""

    kind = "unusual-study"
    title = "A study with a systematic bias"
    method = (
        "The result is predicted from the inputs by a model of all the other studies. Most results "
        "of this study deviate in one direction, by far more than studies otherwise differ."
    )

    def find_errors(self, profile: TableProfile) -> Iterator[FindingGroup]:
        target = profile.target
        offsets = profile.study_offsets
        if target is None or offsets is None:
            return
        medians = offsets.compute_medians()[: len(profile.studies.names)]
        medians = medians - compute_median(medians)
        std = compute_robust_std(medians)
        if std > MAX_STUDY_STD:
            return
        has_physical_model = bool(profile.table.schema.model.scale)
        min_warning_z_score = MIN_Z_SCORE if has_physical_model else MIN_EMPIRICAL_Z_SCORE
        is_known_result = has_physical_model or target.glossary_match is not None
        for study in np.flatnonzero(np.abs(medians) >= max(np.log(MIN_FACTOR), MIN_Z_SCORE * std)):
            median = float(medians[study])
            study_rows = profile.studies.get_rows(study)
            study_rows = study_rows[np.isfinite(offsets.residuals[study_rows])]
            leverage = compute_median(offsets.leverages[study_rows])
            prediction_std = std * float(np.sqrt(1 + leverage))
            if abs(median) < MIN_Z_SCORE * prediction_std:
                continue
            rows = study_rows[offsets.residuals[study_rows] / median >= MIN_RESIDUAL_FRACTION]
            if len(rows) < max(MIN_STUDY_SIZE, MIN_CONSISTENT_FRACTION * len(study_rows)):
                continue
            is_explicable = (
                abs(median) < min_warning_z_score * prediction_std
                or not (is_known_result or abs(median) > np.log(MIN_EMPIRICAL_FACTOR))
                or leverage > MAX_LEVERAGE
                or bool(profile.has_rare_category[rows].all())
                or offsets.compute_neighbor_residual(study_rows) / median > MAX_NEIGHBOR_FRACTION
            )
            yield self._create_group(profile, target, rows, median, is_explicable=is_explicable)

    def find_assessable_rows(self, profile: TableProfile) -> BoolArray:
        if profile.study_offsets is None:
            return np.zeros(profile.row_count, dtype=bool)
        is_predicted = np.isfinite(profile.study_offsets.residuals) & profile.studies.find_cited_rows()
        counts = np.bincount(profile.studies.indices, is_predicted)
        return np.asarray(is_predicted & (counts[profile.studies.indices] >= MIN_STUDY_SIZE))

    def _create_group(
        self,
        profile: TableProfile,
        target: ColumnProfile,
        rows: IndexArray,
        median: float,
        *,
        is_explicable: bool,
    ) -> FindingGroup:
        factor = format_number(round_significant(float(np.exp(abs(median))), FACTOR_DIGITS))
        study = profile.studies.get_name(rows[0])[:MAX_CITATION_LENGTH]
        summary = (
            f"{target.header} in {study} is about {factor} times {'larger' if median > 0 else 'smaller'} "
            "than the other studies predict; check its unit, its definition and the study's inputs"
        )
        return create_finding_group(
            self.kind,
            target.name,
            rows,
            summary,
            confidence=NOTE_CONFIDENCE if is_explicable else WARNING_CONFIDENCE,
            severity="note" if is_explicable else "warning",
        )
