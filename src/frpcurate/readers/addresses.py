"""Conversion between zero-based indices and A1-style references."""

import re
from string import ascii_uppercase, digits

COLUMN_LETTERS_PATTERN = re.compile(r"[A-Z]{1,3}")
# A workbook allows no brackets in the name of a sheet.
_PANEL_SUFFIX = re.compile(r"\[\d+\]$")
_BASE = len(ascii_uppercase)


def format_column_letters(index: int) -> str:
    """Return the letters of the column at zero-based `index`: 0 is A, 26 is AA."""
    quotient, remainder = divmod(index, _BASE)
    prefix = format_column_letters(quotient - 1) if quotient else ""
    return prefix + ascii_uppercase[remainder]


def parse_column_letters(letters: str) -> int:
    """Return the zero-based index of the column named `letters`."""
    number = 0
    for letter in letters:
        number = number * _BASE + ord(letter) - ord("A") + 1
    return number - 1


def parse_address(address: str) -> tuple[int, int]:
    """Return the zero-based row and column of `address`: A1 is (0, 0)."""
    letters = address.rstrip(digits)
    return int(address.removeprefix(letters)) - 1, parse_column_letters(letters)


def format_address(row: int, column: int) -> str:
    """Return the address of a zero-based `row` and `column`: (0, 0) is A1."""
    return f"{format_column_letters(column)}{row + 1}"


def add_panel_suffix(sheet: str, panel_number: int) -> str:
    """Return the name, such as `Data[2]`, of a table that stands beside others on `sheet`."""
    return f"{sheet}[{panel_number}]"


def strip_panel_suffix(sheet: str) -> str:
    """Return the name in the workbook of `sheet`, a value of the `sheet` column of a table or a finding."""
    return _PANEL_SUFFIX.sub("", sheet)
