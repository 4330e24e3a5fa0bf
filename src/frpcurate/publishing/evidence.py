"""Certified data with the evaluations of it, on which a package bases every claim."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.certification.certified import CertifiedData

# The regimes that hold out whole studies, in order of priority.
STUDY_REGIMES = ("pooled", "grouped")

type Record = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Evidence:
    """Certified `data`, and the summary records of the `evaluations` that were run on it."""

    data: CertifiedData
    evaluations: Sequence[Record]

    def __post_init__(self) -> None:
        data_hash = self.data.certificate["result"]["sha256"]
        source_hashes = {certificate["result"]["sha256"] for certificate in self.source_certificates}
        for evaluation in self.evaluations:
            evaluated_hashes = set(evaluation["results"])
            if data_hash not in evaluated_hashes and not evaluated_hashes <= source_hashes:
                raise FrpcurateError(
                    f"The evaluation of {' and '.join(evaluation['sources'])} was not run on this version of "
                    f"{self.data.name}. Run `frpcurate evaluate` on it again."
                )

    @property
    def source_certificates(self) -> Sequence[Record]:
        """The certificates of the audited sources: that of the data, or of those that were merged."""
        return _collect_source_certificates(self.data.certificate)

    @property
    def complete_evaluations(self) -> list[Record]:
        """The evaluations of the schema's own target on all rows. Only they support claims on the data."""
        target = self.data.schema.target
        return [
            evaluation
            for evaluation in self.evaluations
            if evaluation.get("target", target) == target and not evaluation.get("where")
        ]

    @cached_property
    def scores(self) -> list[Record]:
        """The scores with all inputs, those of `STUDY_REGIMES` first."""
        scores = [score for evaluation in self.complete_evaluations for score in evaluation["scores"]]
        return sorted((score for score in scores if score["inputs"] == "all"), key=_get_regime_priority)

    def find_best_score(self, required_metric: str = "n") -> Record | None:
        """Return the best held-out score with `required_metric`, in the regime of highest priority.

        Design equations do not count, since they are not fitted.
        """
        is_merge = "sources" in self.data.certificate
        candidates = [
            score
            for score in self.scores
            if not score["equation"]
            and score[required_metric] is not None
            and "training" not in score["regime"]
            # An evaluation of two sources also scores the other source, and their merge.
            and (is_merge or score["data"] == self.data.name)
        ]
        if not candidates:
            return None
        case = (candidates[0]["regime"], candidates[0]["data"])
        return min(
            (score for score in candidates if (score["regime"], score["data"]) == case), key=self._get_error
        )

    def _get_error(self, score: Record) -> float:
        is_log_scale = self.data.schema.model.transform == "log"
        return float(score["log_rmse"] if is_log_scale and score["log_rmse"] else score["rmse"])


def _get_regime_priority(score: Record) -> int:
    regime = score["regime"]
    return STUDY_REGIMES.index(regime) if regime in STUDY_REGIMES else len(STUDY_REGIMES)


def _collect_source_certificates(certificate: Record) -> list[Record]:
    merged_certificates = certificate.get("sources")
    if not merged_certificates:
        return [certificate]
    return [source for merged in merged_certificates for source in _collect_source_certificates(merged)]
