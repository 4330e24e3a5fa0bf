"""Bayesian regression, with errors in the covariates and a random intercept per study."""

from frpcurate.modeling.learners.hierarchical.model import HierarchicalLearner, HierarchicalModel

__all__ = ["HierarchicalLearner", "HierarchicalModel"]
