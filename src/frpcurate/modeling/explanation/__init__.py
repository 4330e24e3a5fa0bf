"""SHAP values, feature importance and partial dependence of any fitted model."""

from frpcurate.modeling.explanation.analysis import ExplanationTables, explain_model
from frpcurate.modeling.explanation.attribution import compute_shap_values

__all__ = ["ExplanationTables", "compute_shap_values", "explain_model"]
