"""The unit normalizer, the header splitter and the table of unit families."""
# ruff: noqa: RUF001

import itertools
import subprocess
import sys

import pint
import pytest

from frpcurate import FrpcurateError
from frpcurate.config import units
from frpcurate.config.units.vocabulary import KNOWN_WORDS


@pytest.fixture(scope="module")
def registry():
    registry = pint.UnitRegistry(on_redefinition="ignore")
    for definition in ("ratio = 1", "microstrain = 1e-6", "ppb = 1e-9", "tonf = 1000 * kgf"):
        registry.define(definition)
    return registry


def test_family_sizes_agree_with_pint(registry):
    for family in units.FAMILIES.values():
        for source, target in itertools.permutations(family, 2):
            expected = registry.Quantity(1.0, source).to(target).magnitude
            assert units.get_conversion(source, target).factor == float(f"{expected:.13g}"), (source, target)


def test_pint_knows_every_word_of_the_vocabulary(registry):
    assert [word for word in KNOWN_WORDS if word not in registry] == []


@pytest.mark.parametrize(
    ("source", "target", "factor"),
    [
        ("kg/cm2", "MPa", 0.0980665),
        ("kgscm", "MPa", 0.0980665),
        ("t/m2", "kPa", 9.80665),
        ("t", "kN", 9.80665),
        ("t", "kg", 1000),
        ("kg", "N", 9.80665),
        ("lb", "N", 4.44822),
        ("lb", "kg", 0.453592),
        ("lb/ft3", "kg/m3", 16.0185),
        ("pcf", "kg/m³", 16.0185),
        ("pcf", "kN/m3", 0.157087),
        ("lb/sq in", "kPa", 6.89476),
        ("mil", "mm", 0.0254),
        ("N mm-2", "MPa", 1),
        ("N·mm⁻²", "MPa", 1),
        ("in.2", "mm2", 645.16),
        ("kNmm", "kNm", 0.001),
        ("in.-kips", "kN.m", 0.112985),
        ("k-ft", "kN m", 1.35582),
        ("º", "deg", 1),
        ("Grad", "deg", 1),
        ("10^3 kN", "MN", 1),
        ("×10³ ksi", "GPa", 6.89476),
        ("x10^-6", "%", 0.0001),
        ("W/(m·K)", "W m-1 K-1", 1),
        ("МПа", "MPa", 1),
    ],
)
def test_conversion_factor(source, target, factor):
    assert units.get_conversion(source, target).factor == pytest.approx(factor, rel=1e-5)


@pytest.mark.parametrize(("source", "target"), [("%", "deg"), ("‰", "deg"), ("mrad", "ratio"), ("kN", "mm")])
def test_units_of_different_dimensions_do_not_convert(source, target):
    with pytest.raises(FrpcurateError, match="measure different things"):
        units.get_conversion(source, target)


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("grain size ($\\mu$m)", "grain size", "um"),
        ("Density (g/cm$^3$)", "Density", "g/cm^3"),
        ("T (oC)", "T", "degC"),
        ("孔径（nm）", "孔径", "nm"),
        ("Conductivity (S cm-1)", "Conductivity", "S/cm"),
        ("Temperature, K", "Temperature", "K"),
        ("T/K", "T", "K"),
        ("d, in.", "d", "in"),
        ("M_kN_m", "M", "kN*m"),
        ("Load (t)", "Load", "tonf"),
        ("Weight (lb)", "Weight", "lb"),
        ("fc (cylinder, MPa)", "fc (cylinder)", "MPa"),
        ("strain x10^-6", "strain", "1e-6"),
        ("P (10³ kN)", "P", "1e3*kN"),
    ],
)
def test_split_header(header, name, unit):
    assert units.split_header(header) == (name, (unit,))


@pytest.mark.parametrize(
    ("header", "expected_unit"),
    [
        ("Thickness (t)", "mm"),
        ("Tension (T)", "kN"),
        ("Stiffness (K)", None),
        ("Number of plies (N)", "ratio"),
        ("Tensile strength (ft)", "MPa"),
        ("fc (150 mm)", "MPa"),
        ("Rp0.2%", "MPa"),
        ("Ef (GPa) x tf (mm)", "kN/mm"),
        ("N/A", None),
    ],
)
def test_a_symbol_is_not_a_unit(header, expected_unit):
    assert units.split_header(header, expected_unit).unit is None


def test_customary_units_do_not_load_pint():
    program = (
        "import sys; from frpcurate.config import units; "
        "units.get_conversion(units.split_header('fc (kg/cm2)', 'MPa').unit, 'N/mm2'); "
        "assert not units.validate_unit('g/cm3') and 'pint' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
