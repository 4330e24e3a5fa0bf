"""The covariance of the errors within a study, and the grouping of rows by study."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from frpcurate.core.arrays import FloatArray, IndexArray
from frpcurate.modeling.kernels import compute_matern_with_derivative


def split_indices_by_group(group: IndexArray) -> list[IndexArray]:
    """Return the row indices of each distinct value of `group`, in ascending order of that value."""
    order = np.argsort(group, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(group[order])) + 1)


def iter_batches(studies: Sequence[IndexArray], max_rows: int) -> Iterator[IndexArray]:
    """Pack the rows of `studies` into batches. Only a study of more than `max_rows` rows is split."""
    batch: list[int] = []
    for rows in studies:
        for chunk in np.array_split(rows, math.ceil(len(rows) / max_rows)):
            if len(batch) + len(chunk) > max_rows:
                yield np.array(batch)
                batch = []
            batch += chunk.tolist()
    yield np.array(batch)


@dataclass(frozen=True)
class StudyCovariance:
    """A study's errors as the sum of a random intercept, a Gaussian process over its specimens, and noise."""

    intercept_variance: float
    within_study_variance: float
    """The variance of the Gaussian process, which has a Matern 3/2 kernel."""
    noise_variance: float
    length_scale: float

    @property
    def total_variance(self) -> float:
        """Return the variance of one test of a new study."""
        return self.intercept_variance + self.within_study_variance + self.noise_variance

    def compute_matrix(self, x: FloatArray, group: IndexArray) -> FloatArray:
        """Return the covariance matrix of the rows `x`, which is zero between different values of `group`."""
        scaled_x = x / self.length_scale
        correlation, _ = compute_matern_with_derivative(scaled_x, scaled_x)
        shared_covariance = self.intercept_variance + self.within_study_variance * correlation
        is_same_study = group[:, None] == group
        return np.asarray(shared_covariance * is_same_study + self.noise_variance * np.eye(len(x)))

    def to_json(self) -> dict[str, Any]:
        """Return the stored record."""
        return {
            "offset": self.intercept_variance,
            "drift": self.within_study_variance,
            "noise": self.noise_variance,
            "reach": self.length_scale,
        }

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Create a covariance from its stored `record`."""
        return cls(
            intercept_variance=record["offset"],
            within_study_variance=record["drift"],
            noise_variance=record["noise"],
            length_scale=record["reach"],
        )
