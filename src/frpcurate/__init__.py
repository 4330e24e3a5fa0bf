"""Audit, compare and model databases of published laboratory tests."""

lazy from frpcurate.api.apply import ApplyResult, apply
lazy from frpcurate.api.audit import AuditResult, audit
lazy from frpcurate.api.calibrate import Calibration, calibrate
lazy from frpcurate.api.certified import Certified, load
lazy from frpcurate.api.compare import ComparisonResult, compare
lazy from frpcurate.api.evaluate import Evaluation, evaluate
lazy from frpcurate.api.explain import Explanation, explain
lazy from frpcurate.api.fit import Model, NotConvergedError, fit, load_model
lazy from frpcurate.api.merge import MergeResult, merge
lazy from frpcurate.api.predict import Predictions, predict
lazy from frpcurate.api.publish import DataPackage, Verification, publish, verify
lazy from frpcurate.api.study import StudyResult, demo, run
lazy from frpcurate.config.files import example, load_schema
lazy from frpcurate.core.errors import ConfigError, FrpcurateError, SourceError, StorageError
lazy from frpcurate.curation.certification.certified import NotCertifiedError
lazy from frpcurate.modeling.splits import GroupedFolds, GroupedHoldout
lazy from frpcurate.review_app.server import ReviewServer, review

__all__ = [
    "ApplyResult",
    "AuditResult",
    "Calibration",
    "Certified",
    "ComparisonResult",
    "ConfigError",
    "DataPackage",
    "Evaluation",
    "Explanation",
    "FrpcurateError",
    "GroupedFolds",
    "GroupedHoldout",
    "MergeResult",
    "Model",
    "NotCertifiedError",
    "NotConvergedError",
    "Predictions",
    "ReviewServer",
    "SourceError",
    "StorageError",
    "StudyResult",
    "Verification",
    "apply",
    "audit",
    "calibrate",
    "compare",
    "demo",
    "evaluate",
    "example",
    "explain",
    "fit",
    "load",
    "load_model",
    "load_schema",
    "merge",
    "predict",
    "publish",
    "review",
    "run",
    "verify",
]
