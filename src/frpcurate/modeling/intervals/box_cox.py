"""The transform of the target under which errors are approximately normal, with constant variance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import boxcox, inv_boxcox

from frpcurate.core.arrays import FloatArray
from frpcurate.modeling.dataset import Dataset

# The logarithm, and a milder power for a target whose small values are noisy, such as a difference of two
# tests. A square root can have a higher likelihood, but its lower bounds collapse towards zero.
CANDIDATE_POWERS = (0.0, 0.25)


@dataclass(frozen=True)
class BoxCoxTransform:
    """A Box-Cox transform of the dimensionless target, or the identity if `power` is None.

    Below `training_minimum` it continues as a logarithm, so that its inverse is always positive.
    """

    power: float | None
    training_minimum: float = 1.0

    @classmethod
    def create_candidates(cls, dataset: Dataset, target_scale: FloatArray) -> list[Self]:
        """Return the transforms to compare for the target of `dataset` divided by `target_scale`."""
        if dataset.schema.model.transform == "none":
            return [cls(None)]
        training_minimum = float(np.min(dataset.target / target_scale))
        return [cls(power, training_minimum) for power in CANDIDATE_POWERS]

    def transform(self, values: FloatArray) -> FloatArray:
        """Transform `values`. Except under the identity, a value that is not positive gives NaN."""
        if self.power is None:
            return values
        ratio = np.where(values > 0, values, np.nan) / self.training_minimum
        return np.where(ratio < 1, np.log(ratio), boxcox(ratio, self.power))

    def inverse_transform(self, transformed: FloatArray) -> FloatArray:
        """Map `transformed` values back to the dimensionless target."""
        if self.power is None:
            return transformed
        ratio = np.where(
            transformed < 0, np.exp(np.minimum(transformed, 0)), inv_boxcox(transformed, self.power)
        )
        return self.training_minimum * ratio

    def compute_log_jacobian(self, values: FloatArray) -> FloatArray:
        """Return the log Jacobian at each of `values`, up to a term that all candidate powers share."""
        if not self.power:
            return np.zeros(len(values))
        return self.power * np.log(values / self.training_minimum)

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {"power": self.power, "floor": self.training_minimum}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a transform from its stored `record`."""
        return cls(power=record["power"], training_minimum=record["floor"])
