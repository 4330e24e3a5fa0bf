"""The force at which an FRP strip debonds from concrete. Units are N, mm and MPa."""

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.equations.capacity import Capacity, broadcast_floats, create_capacity

# The minimum and maximum of each argument in the tests that Moghaddas et al. fitted their equation to.
MOGHADDAS_TESTED_RANGES = frozendict(
    bf=(30, 60), bg=(5, 10), Eftf=(12900, 78200), Gf_on=(1.02, 1.51), Gf_out=(0.79, 1.31)
)
# Decimals kept in a range check, so that a unit conversion cannot move a value past the end of its range.
RANGE_CHECK_DECIMALS = 6


def compute_debonding_stress(
    fc: FloatArray, tf: FloatArray, Ef: FloatArray, width_ratio: FloatArray, bond_length: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the mean debonding stress of Chen and Teng (2001) in MPa, and the normalized bond length.

    `width_ratio` is the width of the strip divided by that of the concrete. The normalized bond length,
    lambda, is `bond_length` divided by the effective bond length Le.
    """
    Le = np.sqrt(Ef * tf / np.sqrt(fc))
    lambda_ = bond_length / Le
    beta_w = np.sqrt((2 - width_ratio) / (1 + width_ratio))
    beta_L = np.sin(np.pi * np.minimum(lambda_, 1) / 2)
    return 0.427 * beta_w * beta_L * np.sqrt(Ef * np.sqrt(fc) / tf), lambda_


@np.errstate(all="ignore")
def chen_teng_bond(
    *,
    fc: ArrayLike,
    bc: ArrayLike,
    bf: ArrayLike,
    tf: ArrayLike,
    Ef: ArrayLike,
    L: ArrayLike,
    ffu: ArrayLike = np.nan,
) -> Capacity:
    """Compute the bond strength in N by Chen and Teng (2001), J. Struct. Eng. 127(7).

    The strip is bonded to one face of a plain concrete block.

    Parameters
    ----------
    fc
        Cylinder strength of the concrete, in MPa.
    bc, bf
        Widths of the block and of the strip, in mm.
    tf, L
        Thickness and bond length of the strip, in mm.
    Ef, ffu
        Modulus and tensile strength of the FRP, in MPa. `ffu` only sets a flag.
    """
    fc, bc, bf, tf, Ef, L, ffu = broadcast_floats(fc, bc, bf, tf, Ef, L, ffu)
    stress, _ = compute_debonding_stress(fc, tf, Ef, bf / bc, L)
    return create_capacity(
        stress * bf * tf,
        {"the strip is wider than the block": bf > bc, "the strip would rupture first": stress > ffu},
    )


@np.errstate(all="ignore")
def moghaddas(
    *, bf: ArrayLike, bg: ArrayLike, Eftf: ArrayLike, Gf_on: ArrayLike, Gf_out: ArrayLike
) -> Capacity:
    """Compute the bond strength in N of a strip bonded over a groove (EBROG), by Moghaddas et al.

    Parameters
    ----------
    bf, bg
        Widths of the strip and of the groove, in mm.
    Eftf
        Axial stiffness of the strip per unit width, in N/mm.
    Gf_on, Gf_out
        Fracture energies on the groove and outside it, in N/mm.
    """
    bf, bg, Eftf, Gf_on, Gf_out = broadcast_floats(bf, bg, Eftf, Gf_on, Gf_out)
    arguments = {"bf": bf, "bg": bg, "Eftf": Eftf, "Gf_on": Gf_on, "Gf_out": Gf_out}
    is_out_of_range = np.zeros(bf.shape, bool)
    for name, (minimum, maximum) in MOGHADDAS_TESTED_RANGES.items():
        rounded = arguments[name].round(RANGE_CHECK_DECIMALS)
        is_out_of_range |= (rounded < minimum) | (rounded > maximum)
    return create_capacity(
        (bg * np.sqrt(Gf_on) + (bf - bg) * np.sqrt(Gf_out)) * np.sqrt(2 * Eftf),
        {"outside the range of the tests behind the equation": is_out_of_range},
    )
