"""The learners: tuned regressions, models with a random intercept per study, and design equations."""

from frpcurate.modeling.learners.registry import LEARNERS, create_learner

__all__ = ["LEARNERS", "create_learner"]
