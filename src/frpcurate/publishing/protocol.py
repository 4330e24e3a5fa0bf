"""The reporting protocol of reference 1 in docs/references.md, as a checklist filled in from the evidence."""

from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.publishing.evidence import STUDY_REGIMES, Evidence

# The summary record of an evaluation: written with its results, and read back as evidence.
EVALUATION_FILE = "evaluation.json"
EVALUATION_FORMAT = 1
LINEAR_BASELINE_LEARNER = "power-law"


class ChecklistStatus(StrEnum):
    """How far the evidence meets an item of the protocol."""

    DONE = "done"
    PARTLY_DONE = "partly"
    NOT_DONE = "not done"
    NOT_APPLICABLE = "does not apply"
    UNVERIFIABLE = "author to confirm"


class ChecklistItem(NamedTuple):
    """A requirement of the protocol, its status, and a sentence that justifies the status."""

    requirement: str
    status: ChecklistStatus
    justification: str


def build_checklist(evidence: Evidence) -> pd.DataFrame:
    """Return a row for each item of the protocol, with the status that `evidence` supports."""
    assessments = (
        _assess_study_mapping,
        _assess_units,
        _assess_raw_rows,
        _assess_grouped_validation,
        _assess_nested_tuning,
        _assess_transfer,
        _assess_ratios,
        _assess_baselines,
        _assess_extrapolation,
        _assess_coverage,
        _assess_importance_stability,
    )
    items = [assess(evidence) for assess in assessments]
    rows = [(item.requirement, item.status.value, item.justification) for item in items]
    return pd.DataFrame(rows, columns=["item", "status", "evidence"])


def _assess_study_mapping(evidence: Evidence) -> ChecklistItem:
    requirement = "Publish the specimen-to-study mapping"
    studies = evidence.data.table["study"]
    justification = f"studies.csv maps {len(studies):,} specimens to {studies.nunique():,} studies."
    if uncited_count := int((studies.isna() | studies.str.contains(INFERRED_STUDY_PREFIX)).sum()):
        justification += f" For {uncited_count:,} of them no citation is known."
        return ChecklistItem(requirement, ChecklistStatus.PARTLY_DONE, justification)
    return ChecklistItem(requirement, ChecklistStatus.DONE, justification)


def _assess_units(evidence: Evidence) -> ChecklistItem:
    requirement = "Document units, placeholders and missing codes"
    data = evidence.data
    justification = "dictionary.csv gives the units."
    if "sources" in data.certificate:
        justification += " Each source's ledger is under audit/sources."
    else:
        justification += f" The ledger lists {len(data.audit.ledger):,} changes."
    columns = data.schema.columns
    modelled_names = filter(None, (*data.schema.inputs, data.schema.target))
    unitless_names = [name for name in modelled_names if columns[name].is_number and not columns[name].unit]
    if unitless_names:
        justification += f" No unit is stated for {', '.join(unitless_names)}."
        return ChecklistItem(requirement, ChecklistStatus.PARTLY_DONE, justification)
    return ChecklistItem(requirement, ChecklistStatus.DONE, justification)


def _assess_raw_rows(evidence: Evidence) -> ChecklistItem:
    row_counts = [certificate["rows"] for certificate in evidence.source_certificates]
    total_count = sum(counts["in"] for counts in row_counts)
    set_aside_count = sum(counts["set_aside"] for counts in row_counts)
    return ChecklistItem(
        "Start from raw rows, not from another group's outlier filter",
        ChecklistStatus.UNVERIFIABLE,
        f"{set_aside_count:,} of {total_count:,} rows were set aside, and each is listed. Whether the "
        "files were filtered beforehand cannot be seen.",
    )


def _assess_grouped_validation(evidence: Evidence) -> ChecklistItem:
    regimes = [regime for regime in STUDY_REGIMES if _has_regime(evidence, regime)]
    justification = f"Regimes run: {', '.join(regimes)}." if regimes else None
    return _create_item("Group validation by study", justification, "the regime grouped")


def _assess_nested_tuning(evidence: Evidence) -> ChecklistItem:
    justification = None
    if evidence.find_best_score():
        justification = "Hyperparameters, imputation and scaling were fitted within each training set."
    return _create_item("Tune and impute within the training set", justification, "a fitted learner")


def _assess_transfer(evidence: Evidence) -> ChecklistItem:
    requirement = "Remove shared specimens before transfer"
    if _has_regime(evidence, "transfer"):
        return ChecklistItem(
            requirement, ChecklistStatus.DONE, "No test specimen had a duplicate in training."
        )
    if len(evidence.source_certificates) == 1:
        return ChecklistItem(requirement, ChecklistStatus.NOT_APPLICABLE, "There is one source.")
    return _create_item(requirement, None, "the regime transfer")


def _assess_ratios(evidence: Evidence) -> ChecklistItem:
    template = "mean {ratio_mean:.2f}, CoV {ratio_cov:.2f}, {unconservative:.0%} unconservative."
    if ratio_screen := evidence.data.schema.model.ratio_screen:
        template += f" Ratios count targets of at least {ratio_screen:g}."
    else:
        template += " No threshold."
    return _create_item(
        "Report ratio mean, CoV and unconservative share; state any threshold",
        _format_best_score(evidence, "ratio_cov", template),
        "a fitted learner",
    )


def _assess_baselines(evidence: Evidence) -> ChecklistItem:
    requirement = "Compare with a linear baseline and the design equations"
    predicting_scores = [score for score in evidence.scores if score["rmse"] is not None]
    learners = {score["learner"] for score in predicting_scores}
    scored_equations = [score["learner"] for score in predicting_scores if score["equation"]]
    equations = dict.fromkeys([*evidence.data.schema.model.equations, *scored_equations])
    baselines = [LINEAR_BASELINE_LEARNER, *equations]
    scored = ", ".join(name for name in baselines if name in learners)
    missing = ", ".join(name for name in baselines if name not in learners)
    sentences = [f"Scored: {scored}."] if scored else []
    if missing:
        sentences.append(f"Not run: {missing}.")
    if not equations:
        sentences.append("No design equation was scored: the schema lists none, and none was given.")
    status = ChecklistStatus.PARTLY_DONE if scored else ChecklistStatus.NOT_DONE
    if equations and not missing:
        status = ChecklistStatus.DONE
    return ChecklistItem(requirement, status, " ".join(sentences))


def _assess_extrapolation(evidence: Evidence) -> ChecklistItem:
    return _create_item(
        "Give the share of test rows outside the training range",
        _format_best_score(evidence, "outside", "{outside:.0%} outside."),
        "a fitted learner",
    )


def _assess_coverage(evidence: Evidence) -> ChecklistItem:
    return _create_item(
        "Give prediction intervals with their measured coverage",
        _format_best_score(evidence, "coverage_90", "90% prediction intervals covered {coverage_90:.1%}."),
        "the learner recommended or hierarchical",
    )


def _assess_importance_stability(evidence: Evidence) -> ChecklistItem:
    sentences = [
        f"{comparison['between']}: Spearman {comparison['spearman']:.2f}."
        for evaluation in evidence.complete_evaluations
        for comparison in evaluation["stability"]
        if comparison["spearman"] is not None
    ]
    return _create_item(
        "Test the stability of importance ranks by resampling studies",
        " ".join(sentences),
        "the learner xgboost",
    )


def _has_regime(evidence: Evidence, regime: str) -> bool:
    return any(score["regime"] == regime for score in evidence.scores)


def _format_best_score(evidence: Evidence, metric: str, template: str) -> str | None:
    """Fill `template` from the best score that has `metric`, or return None if there is no such score."""
    score = evidence.find_best_score(metric)
    if score is None:
        return None
    return f"{score['learner']}, {score['regime']}, on {score['data']}: {template.format_map(score)}"


def _create_item(requirement: str, justification: str | None, prerequisite: str) -> ChecklistItem:
    """Return an item that is done if it has a `justification`, and otherwise names its `prerequisite`."""
    if justification:
        return ChecklistItem(requirement, ChecklistStatus.DONE, justification)
    return ChecklistItem(
        requirement, ChecklistStatus.NOT_DONE, f"No evaluation with {prerequisite} was given."
    )
