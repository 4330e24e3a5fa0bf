"""Assemble the report of an evaluation from its sections."""

from frpcurate.modeling.evaluation.results import EvaluationResults
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.evaluation import sections
from frpcurate.reports.evaluation.data_summary import build_data_summary_items
from frpcurate.reports.evaluation.exhibits import DataLabel, ExhibitReport
from frpcurate.reports.evaluation.importance import build_importance_section
from frpcurate.reports.evaluation.model_error import build_model_error_items
from frpcurate.reports.evaluation.summary import build_summary_section


def build_evaluation_report(results: EvaluationResults) -> ExhibitReport:
    """Build the page, tables and figures of `results`."""
    audit_summary = build_audit_summary(*results.sources)
    items_by_section = {
        audit_summary.title: audit_summary.blocks,
        "Summary": build_summary_section(results),
        "Accuracy by validation scheme": sections.build_accuracy_section(results),
        "Predictions and residuals": sections.build_errors_section(results),
        "Inputs measured during the test": sections.build_post_test_inputs_section(results),
        "Model uncertainty and prediction intervals": sections.build_safety_section(results),
        "Design equations": sections.build_equations_section(results),
        "Formulas": sections.build_formulas_section(results),
        f"Accuracy by {results.selection.by}": sections.build_groups_section(results),
        "Trends in the model error": build_model_error_items(results.model_error, results.schema),
        "Comparison of the two databases": sections.build_two_sources_section(results),
        "Extrapolation": sections.build_extrapolation_section(results),
        "Feature importance": build_importance_section(results),
        "Hyperparameters": sections.build_tuning_section(results),
        "Descriptive statistics": build_data_summary_items(results.values, results.schema),
    }
    source_names = " and ".join(source.name for source in results.sources)
    label = DataLabel(results.synthetic, results.selection.where)
    return ExhibitReport.from_items(
        f"Evaluation on {source_names}", results.schema.title, items_by_section, label
    )
