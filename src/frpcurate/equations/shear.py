"""The contribution of externally bonded FRP to the shear capacity of a beam, with a crack at 45 degrees.

config   "SB" (side-bonded), "U" (U-jacket) or "FW" (fully wrapped)
fc       cylinder strength of the concrete, in MPa
bw, d    web width and effective depth of the beam, in mm
tf       thickness of all FRP plies on one face, in mm
wf_sf    strip width divided by the spacing along the beam; sin(alpha) for a continuous sheet
Ef, ffu  modulus and tensile strength of the FRP, in MPa
efu      rupture strain of the FRP; `ffu / Ef` where it is missing
alpha    angle of the fibres to the beam axis, in degrees
"""

import numpy as np
from numpy.typing import ArrayLike

from frpcurate.core.arrays import FloatArray
from frpcurate.equations.bond import compute_debonding_stress
from frpcurate.equations.capacity import Capacity, broadcast_floats, create_capacity

OVERLAP_WARNING = "the strips overlap, or an inclined sheet is coded as wf/sf = 1, which overstates its area"
# The largest wf_sf / sin(alpha) that is not flagged as an overlap. Databases round sin 45 to 0.71.
MAX_COVERAGE_RATIO = 1.01
ACI_440_MAX_STRAIN = 0.004
ACI_440_MAX_KV = 0.75  # the effective strain as a fraction of the rupture strain
ACI_440_MIN_BONDED_FC = 17  # MPa


def _select_by_config(
    config: ArrayLike, *, side_bonded: ArrayLike, u_jacket: ArrayLike, wrapped: ArrayLike
) -> FloatArray:
    """Select the value for each specimen's `config`, or NaN where `config` is unknown."""
    codes = np.asarray(config, dtype=str)
    return np.select([codes == "SB", codes == "U", codes == "FW"], [side_bonded, u_jacket, wrapped], np.nan)


def _fill_missing(values: ArrayLike, default: FloatArray) -> FloatArray:
    """Replace NaN in `values` with `default`."""
    numbers = np.asarray(values, dtype=float)
    return np.where(np.isnan(numbers), default, numbers)


def _compute_sine(alpha: FloatArray) -> FloatArray:
    """Return the sine of `alpha`, which is in degrees."""
    return np.sin(np.radians(alpha))


def _compute_area_per_depth(tf: FloatArray, wf_sf: FloatArray, alpha: FloatArray) -> FloatArray:
    """Return the FRP area of both faces per unit of depth in mm2/mm, resolved across the crack."""
    return np.asarray(2 * tf * wf_sf * (_compute_sine(alpha) + np.cos(np.radians(alpha))))


def _find_overlapping_strips(wf_sf: FloatArray, alpha: FloatArray) -> ArrayLike:
    """Return a mask of the specimens whose `wf_sf` exceeds that of a continuous sheet."""
    return wf_sf > MAX_COVERAGE_RATIO * _compute_sine(alpha)


@np.errstate(all="ignore")
def aci_440(
    *,
    config: ArrayLike,
    fc: ArrayLike,
    d: ArrayLike,
    tf: ArrayLike,
    wf_sf: ArrayLike,
    Ef: ArrayLike,
    ffu: ArrayLike,
    alpha: ArrayLike = 90,
    dfv: ArrayLike = np.nan,
    efu: ArrayLike = np.nan,
    CE: ArrayLike = 1,
) -> Capacity:
    """Compute the FRP's shear contribution in N by ACI 440.2R-17, 11.4, without psi_f and phi.

    Units are mm, MPa and degrees. `dfv` is the effective depth of the FRP, and is `d` where it is missing.
    `CE` is the environmental reduction factor. The module's docstring defines the other arguments.
    """
    fc, d, tf, wf_sf, Ef, ffu, alpha, CE = broadcast_floats(fc, d, tf, wf_sf, Ef, ffu, alpha, CE)
    dfv = _fill_missing(dfv, d)
    efu = CE * _fill_missing(efu, ffu / Ef)
    Le = 23300 / (tf * Ef) ** 0.58
    k1 = (fc / 27) ** (2 / 3)
    free_end_count = _select_by_config(config, side_bonded=2, u_jacket=1, wrapped=0)
    k2 = (dfv - free_end_count * Le) / dfv
    kv = np.clip(k1 * k2 * Le / (11900 * efu), 0, ACI_440_MAX_KV)
    strain_ratio = _select_by_config(config, side_bonded=kv, u_jacket=kv, wrapped=ACI_440_MAX_KV)
    efe = np.minimum(strain_ratio * efu, ACI_440_MAX_STRAIN)
    is_too_weak = (fc < ACI_440_MIN_BONDED_FC) & (free_end_count > 0)
    return create_capacity(
        _compute_area_per_depth(tf, wf_sf, alpha) * Ef * efe * dfv,
        {
            "the FRP is too shallow to anchor (k2 <= 0), so the equation gives zero": k2 <= 0,
            f"fc is below the {ACI_440_MIN_BONDED_FC} MPa that bonded schemes need": is_too_weak,
            OVERLAP_WARNING: _find_overlapping_strips(wf_sf, alpha),
        },
    )


@np.errstate(all="ignore")
def fib_14(
    *,
    config: ArrayLike,
    fc: ArrayLike,
    bw: ArrayLike,
    d: ArrayLike,
    tf: ArrayLike,
    wf_sf: ArrayLike,
    Ef: ArrayLike,
    ffu: ArrayLike,
    alpha: ArrayLike = 90,
    efu: ArrayLike = np.nan,
    aramid: ArrayLike = False,
) -> Capacity:
    """Compute the FRP's shear contribution in N by fib Bulletin 14 (2001), 5.1.2, at the mean strain.

    The characteristic value is 0.8 times the result. Units are mm, MPa and degrees. `aramid` selects the
    formula for aramid in place of carbon. The module's docstring defines the other arguments.
    """
    fc, bw, d, tf, wf_sf, Ef, ffu, alpha, aramid = broadcast_floats(
        fc, bw, d, tf, wf_sf, Ef, ffu, alpha, aramid
    )
    efu = _fill_missing(efu, ffu / Ef)
    Ef_rho_f = Ef / 1000 * 2 * tf * wf_sf / bw  # GPa
    strength_to_rigidity = fc ** (2 / 3) / Ef_rho_f
    carbon_rupture_strain = 0.17 * strength_to_rigidity**0.30 * efu
    aramid_rupture_strain = 0.048 * strength_to_rigidity**0.47 * efu
    bonded_strain = np.minimum(carbon_rupture_strain, 0.65e-3 * strength_to_rigidity**0.56)
    wrapped_strain = np.where(aramid == 1, aramid_rupture_strain, carbon_rupture_strain)
    efe = _select_by_config(config, side_bonded=bonded_strain, u_jacket=bonded_strain, wrapped=wrapped_strain)
    is_bonded = _select_by_config(config, side_bonded=1, u_jacket=1, wrapped=0) == 1
    return create_capacity(
        0.9 * efe * Ef * _compute_area_per_depth(tf, wf_sf, alpha) * d,
        {
            "the FRP is so light that the effective strain exceeds the rupture strain": efe > efu,
            "aramid is covered only when wrapped": (aramid == 1) & is_bonded,
            OVERLAP_WARNING: _find_overlapping_strips(wf_sf, alpha),
        },
    )


@np.errstate(all="ignore")
def chen_teng(
    *,
    config: ArrayLike,
    fc: ArrayLike,
    d: ArrayLike,
    tf: ArrayLike,
    wf_sf: ArrayLike,
    Ef: ArrayLike,
    ffu: ArrayLike,
    alpha: ArrayLike = 90,
    top: ArrayLike = 0,
    bottom_gap: ArrayLike = 0,
    sf: ArrayLike = np.nan,
) -> Capacity:
    """Compute the FRP's shear contribution in N by Chen and Teng (2003).

    Rupture, from J. Struct. Eng. 129(5), governs a wrapped beam. Other beams take the smaller of rupture
    and debonding, from Constr. Build. Mater. 17.

    Units are mm, MPa and degrees. `top` is the depth of the FRP's top edge, and `bottom_gap` is the height
    of its bottom edge above the soffit. The strip spacing `sf` only sets a flag. The module's docstring
    defines the other arguments.
    """
    fc, d, tf, wf_sf, Ef, ffu, alpha, top, bottom_gap, sf = broadcast_floats(
        fc, d, tf, wf_sf, Ef, ffu, alpha, top, bottom_gap, sf
    )
    sine = _compute_sine(alpha)
    bottom = 0.9 * d - bottom_gap
    effective_height = bottom - top
    rupture_stress = (1 + top / bottom) / 2 * 0.8 * ffu

    bond_length = effective_height / sine / _select_by_config(config, side_bonded=2, u_jacket=1, wrapped=1)
    debonding_stress, lambda_ = compute_debonding_stress(fc, tf, Ef, np.minimum(wf_sf / sine, 1), bond_length)
    angle = np.pi * lambda_ / 2
    distribution_factor = np.where(
        lambda_ <= 1, (1 - np.cos(angle)) / (angle * np.sin(angle)), 1 - (np.pi - 2) / (np.pi * lambda_)
    )
    mean_debonding_stress = distribution_factor * np.minimum(debonding_stress, ffu)
    bonded_stress = np.minimum(rupture_stress, mean_debonding_stress)

    effective_stress = _select_by_config(
        config, side_bonded=bonded_stress, u_jacket=bonded_stress, wrapped=rupture_stress
    )
    newtons = _compute_area_per_depth(tf, wf_sf, alpha) * effective_height * effective_stress
    max_spacing = effective_height * (1 + 1 / np.tan(np.radians(alpha))) / 2
    return create_capacity(
        np.where(effective_height <= 0, 0.0, newtons),
        {
            "the FRP has no effective height, so the equation gives zero": effective_height <= 0,
            "fewer than two strips cross the crack": sf > max_spacing,
            OVERLAP_WARNING: _find_overlapping_strips(wf_sf, alpha),
        },
    )
