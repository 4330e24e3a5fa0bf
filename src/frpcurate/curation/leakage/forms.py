"""The algebraic forms in which a column can be computed from the target."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frpcurate.core.arrays import FloatArray
from frpcurate.curation.leakage.variables import Variable

# A column with larger magnitudes than this is no logarithm.
MAX_LOGARITHM = 40.0
# Above this, `1 + x` is nearly proportional to `x`, so `x` is not treated as a relative change.
MAX_RELATIVE_CHANGE = 5.0


@dataclass(frozen=True)
class Transform:
    """A function that makes a relation linear. `template` formats a column's name as a term of it."""

    template: str
    function: Callable[[FloatArray], FloatArray]

    @np.errstate(all="ignore")
    def apply(self, values: FloatArray) -> FloatArray:
        """Return the transformed `values`, with NaN where the function is undefined."""
        transformed = self.function(values)
        return np.where(np.isfinite(transformed), transformed, np.nan)

    def propagate_rounding(self, variable: Variable) -> FloatArray:
        """Return the rounding error of `variable` on the transformed scale."""
        upper = self.apply(variable.values + variable.rounding_error)
        lower = self.apply(variable.values - variable.rounding_error)
        return np.abs(upper - lower) / 2

    def propagate_median_rounding(self, variable: Variable) -> float:
        """Return the rounding error of a typical value of `variable` on the transformed scale."""
        lower, upper = self.apply(variable.median + variable.median_rounding_error * np.array([-1.0, 1.0]))
        return float(abs(upper - lower) / 2)


def _keep_logarithms(values: FloatArray) -> FloatArray:
    """Return `values`, with NaN for those that are too large to be logarithms."""
    return np.where(np.abs(values) <= MAX_LOGARITHM, values, np.nan)


def _log_relative_change(change: FloatArray) -> FloatArray:
    """Return the logarithm of `1 + change`, with NaN where `change` is too large to be relative."""
    return np.log1p(np.where(change <= MAX_RELATIVE_CHANGE, change, np.nan))


IDENTITY = Transform("{}", lambda values: values)
LOG = Transform("{}", lambda values: np.log(np.abs(values)))
# The logarithm of the quantity behind a column that is itself a logarithm, or a relative change.
FROM_LOGARITHM = (
    Transform("exp({})", _keep_logarithms),
    Transform("(10^{})", lambda values: _keep_logarithms(values) * math.log(10)),
)
FROM_RELATIVE_CHANGE = (
    Transform("(1 + {})", _log_relative_change),
    Transform("(1 + {}/100)", lambda values: _log_relative_change(values / 100)),
    Transform("(1 - {})", lambda values: _log_relative_change(-values)),
    Transform("(1 - {}/100)", lambda values: _log_relative_change(-values / 100)),
)


@dataclass(frozen=True)
class Form:
    """A relation that is linear in the transformed target, one candidate column and its partner columns.

    The search starts from `initial_coefficient` for the candidate. The final fit estimates it freely.
    """

    target: Transform
    candidate: Transform
    initial_coefficient: float


@dataclass(frozen=True)
class FormFamily:
    """Forms whose partner columns share one transform, and one limit on their number.

    With `is_curved`, the partners also enter by second-order terms, which approximate a smooth divisor
    that is no product of powers, such as a control perimeter.
    """

    partner: Transform
    max_partner_count: int
    forms: tuple[Form, ...]
    is_curved: bool = False


PRODUCTS = FormFamily(LOG, 6, tuple(Form(LOG, LOG, exponent) for exponent in (1, -1, 0.5)))
SUMS = FormFamily(IDENTITY, 4, tuple(Form(IDENTITY, IDENTITY, sign) for sign in (1, -1)))
LOGGED_PRODUCTS = FormFamily(
    LOG,
    4,
    (
        *(Form(LOG, transform, 1) for transform in FROM_LOGARITHM),
        *(Form(transform, LOG, 1) for transform in FROM_LOGARITHM),
    ),
)
RELATIVE_CHANGES = FormFamily(
    LOG,
    1,
    (
        *(Form(LOG, transform, sign) for transform in FROM_RELATIVE_CHANGE for sign in (1, -1)),
        *(Form(transform, LOG, 1) for transform in FROM_RELATIVE_CHANGE),
    ),
)
CURVED_PRODUCTS = FormFamily(LOG, 5, (Form(LOG, LOG, 1),), is_curved=True)
FORM_FAMILIES = (PRODUCTS, SUMS, RELATIVE_CHANGES, LOGGED_PRODUCTS, CURVED_PRODUCTS)
