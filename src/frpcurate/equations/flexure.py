"""Flexure of a rectangular reinforced concrete beam with FRP bonded to its soffit.

b, d, h   width, effective depth and height of the beam, in mm
Ast, fy   area in mm^2 and yield strength in MPa of the tension steel
fc        cylinder strength of the concrete, in MPa
tf, bf    thickness of all plies and width of the FRP, in mm
Ef, ffu   modulus and strength of the FRP, in MPa; without `ffu`, rupture is not checked
ebi       strain of the soffit when the FRP was bonded
"""

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.equations.capacity import Capacity, broadcast_floats, create_capacity
from frpcurate.equations.roots import solve_elementwise

STEEL_MODULUS = 200_000  # MPa
CRUSHING_STRAIN = 0.003
ACI_440_MIN_FC = 17  # MPa
# The least depth of the neutral axis that the solver tries, as a fraction of the height.
MIN_NEUTRAL_AXIS_FRACTION = 1e-6


@np.errstate(all="ignore")
def aci_440_flexure(
    *,
    b: ArrayLike,
    d: ArrayLike,
    h: ArrayLike,
    Ast: ArrayLike,
    fy: ArrayLike,
    fc: ArrayLike,
    tf: ArrayLike,
    bf: ArrayLike,
    Ef: ArrayLike,
    ffu: ArrayLike = np.nan,
    ebi: ArrayLike = 0,
) -> Capacity:
    """Compute the moment capacity in N mm by ACI 440.2R-17, chapter 10, with psi_f = phi = 1.

    Lengths are in mm and stresses in MPa. Compression steel is neglected.
    """
    b, d, h, Ast, fy, fc, tf, bf, Ef, ffu, ebi = broadcast_floats(b, d, h, Ast, fy, fc, tf, bf, Ef, ffu, ebi)
    debonding_strain = np.fmin(0.41 * np.sqrt(fc / (Ef * tf)), 0.9 * ffu / Ef)
    # At this depth of the neutral axis, the concrete crushes just as the FRP debonds.
    balanced_depth = h * CRUSHING_STRAIN / (CRUSHING_STRAIN + debonding_strain + ebi)
    beam = (b, d, h, Ast, fy, fc, tf * bf * Ef, debonding_strain, ebi)
    crushes = _compute_net_force(balanced_depth, np.ones_like(h), *beam) < 0
    # Where the two stress blocks disagree on the mode, neither has a root, and the section is balanced.
    is_balanced = ~crushes & (_compute_net_force(balanced_depth, np.zeros_like(h), *beam) < 0)
    low = np.where(crushes, balanced_depth, MIN_NEUTRAL_AXIS_FRACTION * h)
    high = np.where(crushes, h, balanced_depth)
    depth = solve_elementwise(_compute_net_force, low, high, crushes.astype(float), *beam)
    depth = np.where(is_balanced, balanced_depth, depth)

    _, steel_force, frp_force, beta = _compute_forces(depth, (crushes | is_balanced).astype(float), *beam)
    moment = steel_force * (d - beta * depth / 2) + frp_force * (h - beta * depth / 2)
    flags = {
        f"fc is below the guide's {ACI_440_MIN_FC} MPa": fc < ACI_440_MIN_FC,
        "ffu is missing, so rupture of the FRP is not checked": np.isnan(ffu),
    }
    return create_capacity(moment, flags)


def _compute_net_force(depth: FloatArray, crushes: FloatArray, *beam: FloatArray) -> FloatArray:
    """Return the compression less the tension in N, for the arguments of `_compute_forces`."""
    concrete_force, steel_force, frp_force, _ = _compute_forces(depth, crushes, *beam)
    return concrete_force - steel_force - frp_force


def _compute_forces(
    depth: FloatArray, crushes: FloatArray, *beam: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Return the forces in the concrete, steel and FRP, and the stress block's depth factor beta.

    `depth` is that of the neutral axis. `crushes` is 1 where the concrete fails first, and else 0.
    """
    b, d, h, Ast, fy, fc, frp_stiffness, debonding_strain, ebi = beam
    concrete_strain = np.where(crushes == 1, CRUSHING_STRAIN, (debonding_strain + ebi) * depth / (h - depth))
    frp_strain = concrete_strain * (h - depth) / depth - ebi
    steel_stress = np.clip(STEEL_MODULUS * concrete_strain * (d - depth) / depth, -fy, fy)

    peak_strain = 1.7 * fc / (4700 * np.sqrt(fc))
    # The parabola has no stress left at twice its peak strain, which weak concrete reaches before it crushes.
    block_strain = np.minimum(concrete_strain, 2 * peak_strain)
    parabolic_beta = (4 * peak_strain - block_strain) / (6 * peak_strain - 2 * block_strain)
    parabolic_alpha = (3 * peak_strain - block_strain) * block_strain / (3 * parabolic_beta * peak_strain**2)
    whitney_beta = np.clip(0.85 - 0.05 * (fc - 28) / 7, 0.65, 0.85)
    beta = np.where(crushes == 1, whitney_beta, parabolic_beta)
    alpha = np.where(crushes == 1, 0.85, parabolic_alpha)
    return alpha * fc * beta * b * depth, Ast * steel_stress, frp_stiffness * frp_strain, beta
