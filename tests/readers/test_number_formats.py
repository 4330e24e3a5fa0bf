"""The text that a number format displays beside a number."""

import pytest

from frpcurate.readers.number_formats import parse_displayed_literal, parse_format_literal


@pytest.mark.parametrize(
    ("format_code", "expected"),
    [
        ('#,##0.00" kips";[Red]-0.0" kips"', "kips"),
        (r"0.0\ \k\N", "kN"),
        ('#,##0," kN"', "1e-3 kN"),
        ('0,"k"', ""),
        ("0.00%", ""),
        ('_-* #,##0.00_-;-* #,##0.00_-;_-* "-"??_-', ""),
    ],
)
def test_the_literal_of_a_format_code(format_code, expected):
    assert parse_format_literal(format_code) == expected


@pytest.mark.parametrize(("text", "expected"), [("1,024.3 kips", "kips"), ("1.2E+03", ""), ("24,3", "")])
def test_the_literal_of_a_displayed_number(text, expected):
    assert parse_displayed_literal(text) == expected
