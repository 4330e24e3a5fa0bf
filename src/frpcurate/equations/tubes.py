"""Circular concrete-filled steel tubes under a concentric load.

D, t  outer diameter and wall thickness of the tube, in mm
L     effective length, in mm
fy    yield strength of the tube, in MPa
fc    cylinder strength of the concrete, in MPa
e     eccentricity of the load, in mm; any but zero gives no capacity
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.equations.capacity import Capacity, broadcast_floats, create_capacity

AISC_360_STEEL_MODULUS = 200_000  # MPa
# The ratio of the squash load to the Euler load above which buckling is elastic.
AISC_360_ELASTIC_LOAD_RATIO = 2.25
EN_1994_STEEL_MODULUS = 210_000  # MPa
EN_1994_IMPERFECTION_FACTOR = 0.21  # buckling curve a
# The relative slenderness up to which confinement counts, and up to which the method applies.
EN_1994_MAX_CONFINED_SLENDERNESS = 0.5
EN_1994_MAX_SLENDERNESS = 2
EN_1994_MIN_STEEL_CONTRIBUTION = 0.2
EN_1994_MAX_STEEL_CONTRIBUTION = 0.9


class _TubeSection(NamedTuple):
    """The areas in mm^2 and the second moments of area in mm^4 of a filled tube."""

    steel_area: FloatArray
    concrete_area: FloatArray
    steel_inertia: FloatArray
    concrete_inertia: FloatArray


def _compute_section(diameter: FloatArray, thickness: FloatArray) -> _TubeSection:
    """Return the section properties of a tube of outer `diameter` and wall `thickness`."""
    core_diameter = diameter - 2 * thickness
    return _TubeSection(
        steel_area=np.pi * (diameter**2 - core_diameter**2) / 4,
        concrete_area=np.pi * core_diameter**2 / 4,
        steel_inertia=np.pi * (diameter**4 - core_diameter**4) / 64,
        concrete_inertia=np.pi * core_diameter**4 / 64,
    )


@np.errstate(all="ignore")
def aisc_360(
    *, D: ArrayLike, t: ArrayLike, L: ArrayLike, fy: ArrayLike, fc: ArrayLike, e: ArrayLike = 0
) -> Capacity:
    """Compute the axial capacity in N by AISC 360-16, I2.2, with phi = 1.

    `D`, `t`, `L` and `e` are in mm, and `fy` and `fc` are in MPa.
    """
    D, t, L, fy, fc, e = broadcast_floats(D, t, L, fy, fc, e)
    section = _compute_section(D, t)
    yield_strain = fy / AISC_360_STEEL_MODULUS
    wall_slenderness = D / t
    compact_limit = 0.15 / yield_strain
    noncompact_limit = 0.19 / yield_strain
    plastic_load = section.steel_area * fy + 0.95 * section.concrete_area * fc
    yield_load = section.steel_area * fy + 0.7 * section.concrete_area * fc
    transition = np.maximum(wall_slenderness - compact_limit, 0) / (noncompact_limit - compact_limit)
    local_buckling_stress = 0.72 * fy / (wall_slenderness * yield_strain) ** 0.2
    squash_load = np.where(
        wall_slenderness <= noncompact_limit,
        plastic_load - (plastic_load - yield_load) * transition**2,
        local_buckling_stress * section.steel_area + 0.7 * section.concrete_area * fc,
    )

    c3 = np.minimum(0.45 + 3 * section.steel_area / (section.steel_area + section.concrete_area), 0.9)
    concrete_stiffness = c3 * 4700 * np.sqrt(fc) * section.concrete_inertia
    euler_load = np.pi**2 * (AISC_360_STEEL_MODULUS * section.steel_inertia + concrete_stiffness) / L**2
    load_ratio = squash_load / euler_load
    newtons = np.where(
        load_ratio >= AISC_360_ELASTIC_LOAD_RATIO, 0.877 * euler_load, squash_load * 0.658**load_ratio
    )
    flags = {"D/t is above the code's 0.31 Es/fy": wall_slenderness > 0.31 / yield_strain}
    return create_capacity(np.where(e == 0, newtons, np.nan), flags)


@np.errstate(all="ignore")
def en_1994(
    *, D: ArrayLike, t: ArrayLike, L: ArrayLike, fy: ArrayLike, fc: ArrayLike, e: ArrayLike = 0
) -> Capacity:
    """Compute the axial capacity in N by EN 1994-1-1:2004, 6.7.3, with all partial factors 1.

    `D`, `t`, `L` and `e` are in mm, and `fy` and `fc` are in MPa.
    """
    D, t, L, fy, fc, e = broadcast_floats(D, t, L, fy, fc, e)
    section = _compute_section(D, t)
    steel_load = section.steel_area * fy
    concrete_load = section.concrete_area * fc
    concrete_modulus = 22_000 * (fc / 10) ** 0.3
    stiffness = (
        EN_1994_STEEL_MODULUS * section.steel_inertia + 0.6 * concrete_modulus * section.concrete_inertia
    )
    slenderness = np.sqrt((steel_load + concrete_load) / (np.pi**2 * stiffness / L**2))

    is_confined = slenderness <= EN_1994_MAX_CONFINED_SLENDERNESS
    eta_a = np.where(is_confined, 0.25 * (3 + 2 * slenderness), 1)
    eta_c = np.where(is_confined, np.maximum(4.9 - 18.5 * slenderness + 17 * slenderness**2, 0), 0)
    phi = 0.5 * (1 + EN_1994_IMPERFECTION_FACTOR * (slenderness - 0.2) + slenderness**2)
    chi = np.minimum(1 / (phi + np.sqrt(phi**2 - slenderness**2)), 1)
    newtons = chi * (eta_a * steel_load + concrete_load * (1 + eta_c * t / D * fy / fc))

    steel_contribution = steel_load / (steel_load + concrete_load)
    contribution_limits = f"{EN_1994_MIN_STEEL_CONTRIBUTION} to {EN_1994_MAX_STEEL_CONTRIBUTION}"
    flags = {
        "D/t is above the code's 90 (235/fy)": D / t > 90 * 235 / fy,
        f"the relative slenderness is above {EN_1994_MAX_SLENDERNESS}": slenderness > EN_1994_MAX_SLENDERNESS,
        f"the steel contribution ratio is outside {contribution_limits}": (
            (steel_contribution < EN_1994_MIN_STEEL_CONTRIBUTION)
            | (steel_contribution > EN_1994_MAX_STEEL_CONTRIBUTION)
        ),
    }
    return create_capacity(np.where(e == 0, newtons, np.nan), flags)
