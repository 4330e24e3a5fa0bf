"""The learner `power-law`: a log-log model with a random intercept per study and a ridge penalty."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from frpcurate.config.expressions.terms import Term, apply_operator, chain_operator, parse_term
from frpcurate.config.schema import Schema
from frpcurate.core.arrays import FloatArray
from frpcurate.core.precision import round_significant
from frpcurate.modeling.dataset import MAX_LOG_RESPONSE, Dataset
from frpcurate.modeling.encoding import EncodedFeature, FeatureEncoder
from frpcurate.modeling.formula import COEFFICIENT_DIGITS
from frpcurate.modeling.learner import Params, TuningMethod
from frpcurate.modeling.random_intercept import RandomInterceptFit

RECORD_FILENAME = "power-law.json"
# The significant digits of the reference value in a factor (1 + x / reference)^b.
REFERENCE_DIGITS = 2


@dataclass(frozen=True)
class InputTransform:
    """How a numeric input x enters the formula: as x^b, as (1 + x / reference)^b, or as exp(b x)."""

    kind: Literal["log", "log1p", "linear"]
    reference: float
    """For `log`, the training minimum, which replaces a value that has no logarithm."""
    has_missing_values: bool

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        """Choose `log` for positive `values`, `log1p` if some are zero, and `linear` if some are negative."""
        has_missing_values = bool(values.isna().any())
        if values.min() > 0:
            return cls("log", float(values.min()), has_missing_values)
        if values.min() == 0 < values.max():
            reference = round_significant(values[values > 0].median(), REFERENCE_DIGITS)
            return cls("log1p", reference, has_missing_values)
        return cls("linear", 1.0, has_missing_values)

    def transform(self, values: pd.Series) -> pd.Series:
        """Return the feature of `values`."""
        if self.kind == "log":
            return np.log(values.mask(values <= 0, self.reference))
        return np.log1p(values.clip(lower=0) / self.reference) if self.kind == "log1p" else values

    def build_base(self, feature: EncodedFeature) -> Term:
        """Return x or (1 + x / reference) for `feature`, with its training median for a missing x."""
        value = Term.from_name(feature.column)
        if self.has_missing_values:
            median = feature.fill_value
            if self.kind != "linear":
                median = math.exp(median) if self.kind == "log" else self.reference * math.expm1(median)
            value = apply_operator("coalesce", value, _create_constant(median))
        if self.kind != "log1p":
            return value
        ratio = apply_operator("/", value, _create_constant(self.reference))
        return apply_operator("+", _create_constant(1), ratio)

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"kind": self.kind, "reference": self.reference, "missing": self.has_missing_values}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a transform from its stored `record`."""
        return cls(record["kind"], record["reference"], record["missing"])


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """A product of powers of the inputs, or a sum of their features if some targets are not positive."""

    transforms: dict[str, InputTransform]
    encoder: FeatureEncoder
    intercept: float
    slopes: FloatArray
    """The coefficient of each unstandardized feature."""
    is_product: bool
    uses_scale: bool
    """Whether the schema's `model.scale` is a factor of the formula."""
    settings: Params
    history: Sequence[Params] = ()

    def predict(self, dataset: Dataset) -> FloatArray:
        """Predict the median of each row of `dataset` for a new study, in the target's unit."""
        x = self.encoder.transform(_transform_inputs(dataset.inputs, self.transforms))
        values: FloatArray = self.intercept + (x * self.slopes).sum(axis=1)
        if self.is_product:
            values = np.exp(np.minimum(values, MAX_LOG_RESPONSE))
        return values * dataset.scale if self.uses_scale else values

    def build_term(self, schema: Schema) -> Term:
        """Return the formula over the columns and derived inputs of `schema`."""
        indicator_offset = sum(
            slope * feature.fill_value
            for feature, slope in zip(self.encoder.features, self.slopes, strict=True)
            if feature.level is not None
        )
        parts = [self._build_constant(self.intercept + indicator_offset), *self._build_input_terms()]
        if self.uses_scale and schema.model.scale:
            parts.insert(1, parse_term(schema.model.scale, schema.columns))
        return chain_operator("*" if self.is_product else "+", parts)

    def save(self, directory: Path) -> None:
        """Write the JSON record into `directory`."""
        record = {
            "transforms": {name: transform.to_json() for name, transform in self.transforms.items()},
            "encoder": self.encoder.to_json(),
            "intercept": self.intercept,
            "slopes": self.slopes.tolist(),
            "product": self.is_product,
            "scale": self.uses_scale,
            "settings": dict(self.settings),
        }
        (directory / RECORD_FILENAME).write_text(json.dumps(record, indent=1))

    def _build_constant(self, response: float) -> Term:
        """Return the factor or summand that adds `response` on the fitted scale."""
        return _create_constant(math.exp(min(response, MAX_LOG_RESPONSE)) if self.is_product else response)

    def _build_input_terms(self) -> Iterator[Term]:
        """Yield the factor or summand of each input."""
        pairs = zip(self.encoder.features, self.slopes.tolist(), strict=True)
        for column, column_pairs in groupby(pairs, key=lambda pair: pair[0].column):
            if column in self.transforms:
                yield self._build_numeric_term(*next(column_pairs))
            else:
                yield self._build_category_term(list(column_pairs))

    def _build_numeric_term(self, feature: EncodedFeature, slope: float) -> Term:
        """Return the factor or summand of the numeric `feature`, whose coefficient is `slope`."""
        transform = self.transforms[feature.column]
        base = transform.build_base(feature)
        coefficient = _create_constant(slope)
        if transform.kind == "linear":
            product = apply_operator("*", coefficient, base)
            return apply_operator("exp", product) if self.is_product else product
        if self.is_product:
            return apply_operator("^", base, coefficient)
        return apply_operator("*", coefficient, apply_operator("ln", base))

    def _build_category_term(self, slope_by_indicator: list[tuple[EncodedFeature, float]]) -> Term:
        """Return the factor or summand of one category, which is neutral for a missing or unseen level."""
        mean_slope = sum(slope * indicator.fill_value for indicator, slope in slope_by_indicator)
        term = self._build_constant(0)
        for indicator, slope in reversed(slope_by_indicator):
            level = Term("string", text=str(indicator.level))
            condition = apply_operator("=", Term.from_name(indicator.column), level)
            term = apply_operator("if", condition, self._build_constant(slope - mean_slope), term)
        return term


@dataclass(frozen=True)
class PowerLawLearner:
    """Fits a `PowerLaw`. The penalty and the variances maximize the restricted likelihood."""

    name: str = "power-law"

    def fit(self, dataset: Dataset, seed: int = 0, tuning: TuningMethod = "grid") -> PowerLaw:
        """Fit the formula to `dataset`. `seed` and `tuning` are ignored, since nothing is searched."""
        numeric_inputs = dataset.inputs.select_dtypes("number")
        transforms = {name: InputTransform.fit(values) for name, values in numeric_inputs.items()}
        features = _transform_inputs(dataset.inputs, transforms)
        encoder = FeatureEncoder.fit(features)
        is_product = bool((dataset.target > 0).all())
        uses_scale = is_product and bool((dataset.scale > 0).all() and np.ptp(dataset.scale) > 0)
        y = dataset.target / dataset.scale if uses_scale else dataset.target
        x = encoder.transform(features, standardize=True)
        fit = RandomInterceptFit.fit(x, np.log(y) if is_product else y, dataset.group)
        slopes = fit.slopes / [feature.std for feature in encoder.features]
        intercept = fit.intercept - float(slopes @ [feature.mean for feature in encoder.features])
        settings = {
            "penalty": fit.penalty,
            "between_study_sd": math.sqrt(fit.between_variance),
            "within_study_sd": math.sqrt(fit.within_variance),
        }
        return PowerLaw(transforms, encoder, intercept, slopes, is_product, uses_scale, settings)

    def load(self, directory: Path) -> PowerLaw:
        """Load the model in `directory`."""
        record = json.loads((directory / RECORD_FILENAME).read_bytes())
        return PowerLaw(
            transforms={name: InputTransform.from_json(item) for name, item in record["transforms"].items()},
            encoder=FeatureEncoder.from_json(record["encoder"]),
            intercept=record["intercept"],
            slopes=np.array(record["slopes"], float),
            is_product=record["product"],
            uses_scale=record["scale"],
            settings=record["settings"],
        )


def _transform_inputs(inputs: pd.DataFrame, transforms: dict[str, InputTransform]) -> pd.DataFrame:
    """Return `inputs` with each column in `transforms` replaced by its feature."""
    return inputs.assign(
        **{name: transform.transform(inputs[name]) for name, transform in transforms.items()}
    )


def _create_constant(value: float) -> Term:
    """Return `value` as a term with the precision of a printed coefficient."""
    return Term.from_number(value, COEFFICIENT_DIGITS)
