"""Superscripts and subscripts in cell text: footnote marks and exponents."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

SUPERSCRIPT_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_SUPERSCRIPT_LETTERS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"
_SUPERSCRIPT_MARKS = f"{SUPERSCRIPT_DIGITS}{_SUPERSCRIPT_LETTERS}⁽⁾"
_SUBSCRIPT_MARKS = "₀₁₂₃₄₅₆₇₈₉₍₎"
_MARK_CHARACTERS = _SUPERSCRIPT_MARKS + _SUBSCRIPT_MARKS
_TO_SUPERSCRIPT = str.maketrans(
    {unicodedata.normalize("NFKC", character): character for character in _SUPERSCRIPT_MARKS}
    | {"+": "⁺", "-": "⁻", "\N{MINUS SIGN}": "⁻", "\N{EN DASH}": "⁻", "[": "⁽", "]": "⁾"}
)
# Unicode lacks most subscript letters, so those become superscripts.
_TO_SUBSCRIPT = _TO_SUPERSCRIPT | str.maketrans("0123456789()[]", f"{_SUBSCRIPT_MARKS}₍₎")

# Both patterns are in RE2 syntax, for pyarrow.
FOOTNOTE_MARK_PATTERN = rf"\s*[{_MARK_CHARACTERS}][{_MARK_CHARACTERS}, ]*$"
POWER_OF_TEN_PATTERN = rf"\s*[x*·\x{{00D7}}]\s*10([⁺⁻]?[{SUPERSCRIPT_DIGITS}]{{1,2}})$"

_NUMERIC_TEXT = re.compile(r"[-+\N{MINUS SIGN}\s.,]*\d[\d\s.,]*")
_SIGNED_DIGIT = re.compile(r"[-+\N{MINUS SIGN}\N{EN DASH}]?\d")


type Position = Literal["baseline", "superscript", "subscript"]


class TextRun(NamedTuple):
    """A part of a cell's rich text that has one font."""

    text: str
    position: Position
    is_struck: bool


def join_runs(runs: Sequence[TextRun]) -> str | None:
    """Join `runs` with Unicode superscripts and subscripts, or return None if plain text alters no number.

    53.3 with a superscript 1 must not become 53.31, nor `Doe 2004` become `Doe 20041`. `mm2` is unambiguous.
    Struck-through text beside a number is the value that the number replaced, and is left out.
    """
    retained_runs = [run for run in runs if not run.is_struck]
    retained_text = "".join(run.text for run in retained_runs)
    if len(retained_runs) < len(runs) and _NUMERIC_TEXT.fullmatch(retained_text):
        return join_runs(retained_runs) or retained_text
    baseline_text = "".join(run.text for run in runs if run.position == "baseline")
    is_numeric = _NUMERIC_TEXT.fullmatch(baseline_text) is not None
    runs = [
        TextRun("".join(run.text for run in group), position, False)
        for position, group in groupby((run for run in runs if run.text), key=lambda run: run.position)
    ]
    parts = [run.text for run in runs]
    plain_text = "".join(parts)
    end = 0
    is_converting = False
    for index, run in enumerate(runs):
        start = end
        end += len(run.text)
        follows_digit = plain_text[:start][-1:].isdecimal() and bool(_SIGNED_DIGIT.match(plain_text, start))
        precedes_digit = run.text[-1:].isdecimal() and plain_text[end : end + 1].isdecimal()
        is_converting = run.position != "baseline" and (
            is_converting or is_numeric or follows_digit or precedes_digit
        )
        if is_converting:
            parts[index] = run.text.translate(
                _TO_SUBSCRIPT if run.position == "subscript" else _TO_SUPERSCRIPT
            )
    text = "".join(parts)
    return None if text == plain_text else text
