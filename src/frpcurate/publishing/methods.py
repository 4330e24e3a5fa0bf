"""An abstract and a methods paragraph that state only what the evidence shows."""

from collections.abc import Iterator

from frpcurate.core.text import join_names
from frpcurate.publishing.evidence import Evidence, Record

HASH_PREFIX_LENGTH = 12
_REGIME_TEMPLATES = {
    "random": "random {folds}-fold cross-validation",
    "grouped": "{folds}-fold cross-validation grouped by study",
    "transfer": "transfer between the databases after removal of shared specimens",
    "pooled": "{folds}-fold cross-validation of the merged data grouped by study",
    "control": "prediction of the shared specimens from each database's values",
    "holdout": "a random 80/20 train-test split",
}
# How a sentence names the regime of a score, or the variant of a regime.
_REGIME_PHRASES = {
    "random": "random cross-validation",
    "grouped": "cross-validation grouped by study",
    "transfer": "transfer between the databases",
    "pooled": "cross-validation grouped by study",
    "control": "prediction of the shared specimens",
    "holdout": "the holdout test",
}
_TUNING_NAMES = {"grid": "grid search", "bayes": "Bayesian optimisation"}


def build_abstract(evidence: Evidence) -> str:
    """Return a short description of the data of `evidence`."""
    data = evidence.data
    schema = data.schema
    kind = "synthetic test results, which describe no real tests," if data.synthetic else "test results"
    abstract = f"A database of {len(data):,} {kind} from {data.certificate['result']['studies']:,} studies."
    if schema.title:
        abstract += f" Subject: {schema.title.rstrip('.')}."
    if schema.target:
        meaning = schema.columns[schema.target].meaning
        abstract += f" The measured result is {schema.target}{f' ({meaning})' if meaning else ''}."
    return abstract


def build_methods_paragraph(evidence: Evidence) -> str:
    """Return a paragraph on how the data of `evidence` was curated and evaluated."""
    sentences = list(_describe_curation(evidence))
    for evaluation in evidence.complete_evaluations:
        sentences += _describe_evaluation(evaluation)
    if best_score := evidence.find_best_score():
        sentences.append(_describe_best_score(evidence, best_score))
    return " ".join(sentences)


def _describe_curation(evidence: Evidence) -> Iterator[str]:
    data = evidence.data
    certificate = data.certificate
    if data.synthetic:
        yield "The data are synthetic, and describe no real tests."
    yield (
        f"The data were audited with frpcurate {certificate['versions']['frpcurate']} against "
        f"the schema {data.schema.name}."
    )
    for source_certificate in evidence.source_certificates:
        yield _describe_source(source_certificate)
        if papers := source_certificate.get("papers"):
            yield from _describe_papers(papers)
    if merge := certificate.get("merge"):
        yield f"Merging the sources removed {merge['repeats']:,} duplicate entries."
    result = certificate["result"]
    yield (
        f"The database contains {len(data):,} specimens from {result['studies']:,} studies. Joining studies "
        f"that share a suspected duplicate specimen gives {result['groups']:,} groups."
    )
    yield (
        "Every change to a value is recorded in a ledger, and the SHA-256 hash of the table begins "
        f"{result['sha256'][:HASH_PREFIX_LENGTH]}."
    )


def _describe_source(certificate: Record) -> str:
    row_counts = certificate["rows"]
    source = certificate["source"]
    citation = f" ({source['citation'].rstrip('.')})" if source["citation"] else ""
    warning_count = sum(warning["count"] for warning in certificate["warnings"])
    return (
        f"Of the {row_counts['in']:,} rows of {source['name']}{citation}, {row_counts['certified']:,} passed "
        f"validation and {row_counts['set_aside']:,} were excluded and are listed; the number of "
        f"unresolved warnings was {warning_count:,}."
    )


def _describe_papers(papers: Record) -> Iterator[str]:
    yield (
        "The original papers of {studies_paired:,} of its {studies:,} studies were checked automatically: "
        "of {cells:,} numeric cells, {confirmed:,} were confirmed, {contradicted:,} were contradicted, "
        "{in_text:,} only occur in the text and {not_found:,} were not found."
    ).format_map(papers)
    if hashes := [file["sha256"][:HASH_PREFIX_LENGTH] for file in papers["files"]]:
        yield f"The SHA-256 hashes of the PDF files begin {join_names(hashes)}."


def _describe_evaluation(evaluation: Record) -> Iterator[str]:
    scores = evaluation["scores"]
    regimes = {score["regime"] for score in scores}
    regime_descriptions = [
        template.format_map(evaluation) for regime, template in _REGIME_TEMPLATES.items() if regime in regimes
    ]
    learners = dict.fromkeys(score["learner"] for score in scores)
    regime_list = join_names(regime_descriptions)
    yield f"We evaluated {join_names(learners)} by {regime_list} (random seed {evaluation['seed']})."
    if not all(score["equation"] for score in scores):
        tuning = _TUNING_NAMES[evaluation["tuning"]]
        yield f"Imputation, scaling and any hyperparameter tuning ({tuning}) used the training data only."


def _describe_best_score(evidence: Evidence, score: Record) -> str:
    schema = evidence.data.schema
    rounded_rmse = float(f"{score['rmse']:.3g}")
    regime, _, _ = score["regime"].partition("-")
    sentence = f"In {_REGIME_PHRASES[regime]} on {score['data']}, {score['learner']} had an RMSE of "
    sentence += f"{rounded_rmse:,g}"
    if unit := schema.columns[schema.target].unit:
        sentence += f" {unit}"
    if score["log_rmse"] is not None:
        sentence += f" and a log RMSE of {score['log_rmse']:.2f}"
    fitted_learners = {other["learner"] for other in evidence.scores if not other["equation"]}
    if len(fitted_learners) > 1:
        sentence += ", the lowest error of the fitted models"
    return f"{sentence}."
