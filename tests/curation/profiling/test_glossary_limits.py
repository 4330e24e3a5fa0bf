"""The limits that a drafted schema takes from the glossary, on SYNTHETIC values."""

import numpy as np
import pytest

from frpcurate.config.schema import ValueRange
from frpcurate.curation.profiling.glossary_limits import infer_possible_range, list_glossary_limits

VALUES = np.linspace(190, 210, 40)


def test_certain_quantity_gets_limits_in_its_unit():
    limits = infer_possible_range("Es (GPa)", "GPa", VALUES)
    assert limits == ValueRange(min=20, max=320)
    assert limits in list_glossary_limits("Es (GPa)", "GPa")


def test_zero_stays_possible_in_a_column_that_has_one():
    assert infer_possible_range("Es (GPa)", "GPa", np.append(VALUES, 0)) == ValueRange(min=0, max=320)


@pytest.mark.parametrize(
    ("header", "unit", "values"),
    [
        ("Es", None, VALUES),
        ("Es (MPa)", "MPa", VALUES),
        ("Thickness (nm)", "nm", VALUES),
        ("Width change (mm)", "mm", VALUES),
        ("Fmax (kN)", "kN", np.append(VALUES, -VALUES[:10])),
    ],
)
def test_uncertain_or_signed_quantity_gets_no_limits(header, unit, values):
    assert infer_possible_range(header, unit, values) is None
