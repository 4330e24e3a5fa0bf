"""The design equations against worked examples, and their flags."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frpcurate.equations import EQUATIONS
from frpcurate.equations.punching import compute_en_1992_crushing_load

BEAM = {"config": "U", "fc": 30, "bw": 200, "d": 400, "tf": 0.165, "wf_sf": 0.5, "Ef": 230000, "ffu": 3450}
JOINT = {"bc": 150, "bf": 50, "L": 200, "bg": 10, "Eftf": 78200, "Gf_on": 1.1, "Gf_out": 0.79}
SLAB = {"c1": 300, "rho": 0.01, "dg": 16, "fy": 500, "rs": 1500}
SECTION = {"D": 200, "t": 5, "b": 200, "h": 450, "Ast": 603}
TUBE = {"fy": 350, "fc": 40}
FLEXURAL_BEAM = {"d": 360, "h": 400, "tf": 0.33, "bf": 150}
SHEAR_OVERRIDES = [
    {},
    {"config": "SB"},
    {"config": "FW"},
    {"alpha": 45},
    {"alpha": 45, "wf_sf": np.sqrt(0.5)},
]
EXPECTED_SHEAR_NEWTONS = {
    "aci-440": [60720, 52297, 60720, 85871, 121440],
    "fib-14": [80187, 80187, 113246, 113402, 132083],
    "chen-teng": [64195, 58307, 81972, 81130, 93225],
}
PUNCHING_CASES = [
    ({"d": 200}, 722994, 830736),
    ({"d": 200, "c1": 200, "c2": 600}, 744903, 920225),
    ({"d": 200, "c1": 600, "c2": 200}, 744903, 920225),
    ({"d": 200, "circular": True}, 567838, 773123),
    ({"d": 400}, 1775501, 2378013),
    ({"d": 100, "c1": 600}, 436425, 409033),
    ({"d": 200, "fc": 80}, 1095600, 1152001),
]
ACI_440_EXAMPLE = {
    "d": 559,
    "dfv": 406,
    "wf_sf": 254 / 304.8,
    "tf": 0.1651,
    "Ef": 227530,
    "efu": 0.017,
    "fc": 20.7,
}
WORKED_EXAMPLES = [
    *(
        (name, *case)
        for name, values in EXPECTED_SHEAR_NEWTONS.items()
        for case in zip(SHEAR_OVERRIDES, values, strict=True)
    ),
    *(("aci-318", slab, aci) for slab, aci, _ in PUNCHING_CASES),
    *(("en-1992", slab, en) for slab, _, en in PUNCHING_CASES),
    ("aci-440", {"tf": 0.495}, 104098),
    ("aci-440", ACI_440_EXAMPLE | {"CE": 0.95}, 80805),
    ("fib-14", {"config": "FW", "Ef": 120000, "efu": 0.02, "aramid": True}, 58901),
    ("fib-14", {}, 64150 / 0.8),
    ("chen-teng", {"config": "SB", "top": 220}, 15531),
    ("chen-teng", {"config": "FW"}, 0.8 * 102465),
    ("chen-teng-bond", {}, 10883),
    ("chen-teng-bond", {"L": 50}, 8811),
    ("aci-318", {"d": 200, "c1": 150 * np.sqrt(np.pi)}, 673639),
    ("en-1992", {"d": 200, "rho": 0.03}, 1046662),
    ("en-1992-2023", {"d": 200}, 781052),
    ("mc-2010", {"d": 200, "level": 1}, 305192),
    ("mc-2010", {"d": 200}, 660789),
    ("aisc-360", TUBE | {"L": 600}, 2133233),
    ("aisc-360", TUBE | {"L": 3000}, 1778137),
    ("en-1994", TUBE | {"L": 600}, 2679993),
    ("en-1994", TUBE | {"L": 3000}, 1889656),
]


def compute_capacity(name, **overrides):
    equation = EQUATIONS[name]
    specimen = BEAM | JOINT | SLAB | SECTION | overrides
    return equation.function(**{key: specimen[key] for key in equation.arguments if key in specimen})


def get_raised_flags(result):
    return [message for message, mask in result.flags.items() if mask.any()]


@pytest.mark.parametrize(("name", "overrides", "expected_newtons"), WORKED_EXAMPLES)
def test_equation_reproduces_worked_example(name, overrides, expected_newtons):
    assert compute_capacity(name, **overrides).newtons == pytest.approx(expected_newtons, abs=0.7)


def test_grooved_joints_give_the_papers_two_samples():
    result = compute_capacity("moghaddas", bf=60, bg=[10, 5], Gf_on=[1.1, 1.02], Gf_out=[0.79, 0.81])
    assert (result.newtons / 1000).round(2).tolist() == [21.72, 21.57]
    assert get_raised_flags(result) == []


def test_eurocode_minimum_stress_and_crushing():
    assert compute_capacity("en-1992", d=200, rho=0.001).newtons / (3713.3 * 200) == pytest.approx(
        0.5422, abs=1e-4
    )
    assert compute_en_1992_crushing_load(fc=30, d=200, c1=300) == pytest.approx(1520640)


@pytest.mark.parametrize(
    ("name", "overrides"), [("aci-440", {"config": "SB", "dfv": 100}), ("chen-teng", {"top": 360})]
)
def test_frp_too_shallow_gives_a_flagged_zero(name, overrides):
    result = compute_capacity(name, **overrides)
    assert result.newtons == 0
    assert ["gives zero" in message for message in get_raised_flags(result)] == [True]


@pytest.mark.parametrize(
    ("name", "overrides", "expected_message"),
    [
        ("aci-440", {"fc": 15}, "17 MPa"),
        ("aci-440", {"alpha": 45, "wf_sf": 1}, "overlap"),
        ("fib-14", {"config": "FW", "tf": 0.02}, "rupture strain"),
        ("fib-14", {"aramid": True}, "aramid"),
        ("chen-teng", {"sf": 200}, "two strips"),
        ("chen-teng-bond", {"bf": 160}, "wider"),
        ("chen-teng-bond", {"ffu": 900}, "rupture"),
        ("moghaddas", {"bf": 100}, "outside"),
        ("aci-318", {"fc": 80}, "capped"),
        ("en-1992", {"fc": 100}, "90 MPa"),
        ("en-1992", {"c1": 100}, "crush"),
    ],
)
def test_exceeded_limit_raises_only_its_flag(name, overrides, expected_message):
    assert get_raised_flags(compute_capacity(name)) == []
    assert [
        expected_message in message for message in get_raised_flags(compute_capacity(name, **overrides))
    ] == [True]


@pytest.mark.parametrize("name", EQUATIONS)
def test_missing_argument_gives_nan_for_that_specimen_only(name):
    specimen = BEAM | JOINT | SLAB | SECTION
    for argument in EQUATIONS[name].required_arguments:
        missing = None if argument == "config" else np.nan
        newtons = compute_capacity(name, **{argument: [specimen[argument], missing]}).newtons
        assert newtons[0] == pytest.approx(compute_capacity(name).newtons)
        assert np.isnan(newtons[1]), argument


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(10, 90), st.floats(80, 1200), st.floats(0.04, 6), st.floats(0.05, 0.7), st.floats(45, 90))
def test_better_anchorage_never_lowers_the_shear(fc, d, tf, wf_sf, alpha):
    for name in EXPECTED_SHEAR_NEWTONS:
        side, jacket, wrapped = compute_capacity(
            name, config=["SB", "U", "FW"], fc=fc, d=d, tf=tf, wf_sf=wf_sf, alpha=alpha
        ).newtons
        assert 0 <= side <= jacket <= wrapped


def test_flexural_capacity_matches_the_worked_value():
    moment = compute_capacity("aci-440-flexure", **FLEXURAL_BEAM).newtons
    assert moment / 1e6 == pytest.approx(131.68, abs=0.005)


@pytest.mark.parametrize("fc", [12, 30, 70])
def test_flexural_capacity_rises_with_the_steel_through_both_failure_modes(fc):
    steel_areas = np.linspace(0, 4000, 400)
    moments = compute_capacity("aci-440-flexure", **FLEXURAL_BEAM, fc=fc, Ast=steel_areas).newtons
    assert (np.diff(moments) / moments[1:] > -0.02).all()
    assert moments[-1] > 2 * moments[0]


@pytest.mark.parametrize("name", ["aisc-360", "en-1994"])
def test_eccentric_tube_has_no_capacity(name):
    assert np.isnan(compute_capacity(name, e=[0, 20]).newtons).tolist() == [False, True]
