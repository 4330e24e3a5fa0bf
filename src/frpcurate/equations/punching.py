"""Punching of a slab without shear reinforcement at an interior column.

fc        cylinder strength of the concrete, in MPa
d         effective depth of the slab, in mm
c1, c2    sides of the column, in mm; without `c2` the column is square
circular  whether the column is circular, in which case `c1` is its diameter
"""

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.equations.capacity import Capacity, broadcast_floats, create_capacity
from frpcurate.equations.roots import solve_elementwise

ACI_318_MAX_SQRT_FC = 8.3  # with fc in MPa
EN_1992_MAX_FC = 90  # MPa
EN_1992_MAX_RHO = 0.02
EN_1992_MAX_SIZE_FACTOR = 2
MC_2010_STEEL_MODULUS = 200_000  # MPa
MC_2010_MAX_K_PSI = 0.6
DEFAULT_AGGREGATE_SIZE = 16  # mm
MISSING_AGGREGATE_SIZE_WARNING = f"dg is missing, and is taken as {DEFAULT_AGGREGATE_SIZE} mm"


def _compute_column_geometry(
    c1: FloatArray, c2: FloatArray, circular: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the perimeter of the column in mm, and the ratio of its long side to its short side."""
    c2 = np.where(np.isnan(c2) | (circular == 1), c1, c2)
    perimeter = np.select([circular == 1, circular == 0], [np.pi * c1, 2 * (c1 + c2)], np.nan)
    return perimeter, np.maximum(c1 / c2, c2 / c1)


@np.errstate(all="ignore")
def aci_318(
    *, fc: ArrayLike, d: ArrayLike, c1: ArrayLike, c2: ArrayLike = np.nan, circular: ArrayLike = False
) -> Capacity:
    """Compute the punching capacity in N by ACI 318-19, 22.6.4, 22.6.5.2 and 22.5.5.1.3, with phi = 1.

    `fc` is in MPa, and `d`, `c1` and `c2` are in mm.
    """
    fc, d, c1, c2, circular = broadcast_floats(fc, d, c1, c2, circular)
    column_perimeter, beta = _compute_column_geometry(c1, c2, circular)
    b0 = column_perimeter + np.where(circular == 1, np.pi, 4) * d
    shape_limit = np.minimum(0.17 * (1 + 2 / beta), 0.083 * (2 + 40 * d / b0))
    coefficient = np.minimum(0.33, shape_limit)
    lambda_s = np.minimum(1, np.sqrt(2 / (1 + 0.004 * d)))
    vc = coefficient * lambda_s * np.minimum(np.sqrt(fc), ACI_318_MAX_SQRT_FC)
    return create_capacity(
        vc * b0 * d, {f"sqrt(fc) is capped at {ACI_318_MAX_SQRT_FC}": np.sqrt(fc) > ACI_318_MAX_SQRT_FC}
    )


@np.errstate(all="ignore")
def compute_en_1992_crushing_load(
    *, fc: ArrayLike, d: ArrayLike, c1: ArrayLike, c2: ArrayLike = np.nan, circular: ArrayLike = False
) -> FloatArray:
    """Compute the load in N that crushes the concrete at the column face, by EN 1992-1-1:2004, 6.4.5.

    `fc` is in MPa, and `d`, `c1` and `c2` are in mm.
    """
    fc, d, c1, c2, circular = broadcast_floats(fc, d, c1, c2, circular)
    u0, _ = _compute_column_geometry(c1, c2, circular)
    v_max = 0.4 * 0.6 * (1 - fc / 250) * fc
    return v_max * u0 * d


@np.errstate(all="ignore")
def en_1992(
    *,
    fc: ArrayLike,
    d: ArrayLike,
    rho: ArrayLike,
    c1: ArrayLike,
    c2: ArrayLike = np.nan,
    circular: ArrayLike = False,
) -> Capacity:
    """Compute the punching capacity in N by EN 1992-1-1:2004, 6.4.2 and 6.4.4, Eq. 6.47, with gamma_c = 1.

    `fc` is the measured strength in MPa, and `d`, `c1` and `c2` are in mm. `rho` is a fraction: the
    geometric mean of the steel ratios in the two directions.
    """
    fc, d, rho, c1, c2, circular = broadcast_floats(fc, d, rho, c1, c2, circular)
    k = np.minimum(1 + np.sqrt(200 / d), EN_1992_MAX_SIZE_FACTOR)
    v_min = 0.035 * k**1.5 * np.sqrt(fc)
    v_c = np.maximum(0.18 * k * (100 * np.minimum(rho, EN_1992_MAX_RHO) * fc) ** (1 / 3), v_min)
    u0, _ = _compute_column_geometry(c1, c2, circular)
    u1 = u0 + 4 * np.pi * d
    newtons = v_c * u1 * d
    crushing_load = compute_en_1992_crushing_load(fc=fc, d=d, c1=c1, c2=c2, circular=circular)
    return create_capacity(
        newtons,
        {
            f"fc is above the code's {EN_1992_MAX_FC} MPa": fc > EN_1992_MAX_FC,
            "the column's face would crush first (6.4.5)": crushing_load < newtons,
        },
    )


@np.errstate(all="ignore")
def en_1992_2023(
    *,
    fc: ArrayLike,
    d: ArrayLike,
    rho: ArrayLike,
    c1: ArrayLike,
    dg: ArrayLike = np.nan,
    c2: ArrayLike = np.nan,
    circular: ArrayLike = False,
) -> Capacity:
    """Compute the punching capacity in N by EN 1992-1-1:2023, 8.4.3, with gamma_V = 1.

    `fc` is in MPa, and `d`, `c1`, `c2` and the aggregate size `dg` are in mm. `rho` is a fraction.
    """
    fc, d, rho, c1, dg, c2, circular = broadcast_floats(fc, d, rho, c1, dg, c2, circular)
    b0, _ = _compute_column_geometry(c1, c2, circular)
    b05 = b0 + np.pi * d
    k_pb = np.clip(3.6 * np.sqrt(1 - b0 / b05), 1, 2.5)
    aggregate_size = np.where(np.isnan(dg), DEFAULT_AGGREGATE_SIZE, dg)
    d_dg = np.minimum(16 + aggregate_size * np.minimum(1, (60 / fc) ** 2), 40)
    tau = np.minimum(0.6 * k_pb * (100 * rho * fc * d_dg / d) ** (1 / 3), 0.5 * np.sqrt(fc))
    return create_capacity(tau * b05 * d, {MISSING_AGGREGATE_SIZE_WARNING: np.isnan(dg)})


@np.errstate(all="ignore")
def mc_2010(
    *,
    fc: ArrayLike,
    d: ArrayLike,
    rho: ArrayLike,
    fy: ArrayLike,
    rs: ArrayLike,
    c1: ArrayLike,
    dg: ArrayLike = np.nan,
    c2: ArrayLike = np.nan,
    circular: ArrayLike = False,
    level: ArrayLike = 2,
) -> Capacity:
    """Compute the punching capacity in N by fib Model Code 2010, 7.3.5, with gamma_c = 1.

    `fc` and `fy` are in MPa. `d`, `c1`, `c2`, the aggregate size `dg` and the radius `rs` of zero radial
    moment are in mm. `rho` is a fraction, and `level` is the level of approximation: 1 or 2.
    """
    fc, d, rho, fy, rs, c1, dg, c2, circular, level = broadcast_floats(
        fc, d, rho, fy, rs, c1, dg, c2, circular, level
    )
    column_perimeter, _ = _compute_column_geometry(c1, c2, circular)
    reference_load = np.sqrt(fc) * (column_perimeter + np.pi * d) * d
    k_dg = np.maximum(32 / (16 + np.where(np.isnan(dg), DEFAULT_AGGREGATE_SIZE, dg)), 0.75)
    yield_rotation = 1.5 * rs / d * fy / MC_2010_STEEL_MODULUS
    crack_width_term = 0.9 * k_dg * yield_rotation * d
    flexural_load = 8 * rho * fy * d**2 * (1 - rho * fy / (2 * fc))

    level_1_load = _compute_mc_2010_resistance(reference_load, crack_width_term)
    level_2_load = solve_elementwise(
        lambda load, reference, term, flexural: (
            load - _compute_mc_2010_resistance(reference, term * (load / flexural) ** 1.5)
        ),
        np.zeros_like(reference_load),
        reference_load,
        reference_load,
        crack_width_term,
        flexural_load,
    )
    newtons = np.select([level == 1, level == 2], [level_1_load, level_2_load], np.nan)
    flags = {
        MISSING_AGGREGATE_SIZE_WARNING: np.isnan(dg),
        "the slab would yield in flexure first": newtons > flexural_load,
    }
    return create_capacity(newtons, flags)


def _compute_mc_2010_resistance(reference_load: FloatArray, crack_width_term: FloatArray) -> FloatArray:
    """Return k_psi times `reference_load`, where `crack_width_term` is 0.9 k_dg psi d."""
    return reference_load * np.minimum(1 / (1.5 + crack_width_term), MC_2010_MAX_K_PSI)
