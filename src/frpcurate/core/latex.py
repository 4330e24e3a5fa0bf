"""Escape text for LaTeX, with commands that need no package.

Latin and Greek letters and the usual scientific symbols become ASCII, which pdflatex compiles with any font
encoding. Other scripts are left as they are, for LuaLaTeX.
"""

import re
import unicodedata
from functools import cache

_TEXT_COMMANDS = frozendict(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # The default font encoding has no straight quotation mark outside the typewriter font.
        '"': r"\texttt{\symbol{34}}",
        "`": "{`}",
        "\N{NO-BREAK SPACE}": "~",
        "\N{HYPHEN}": "-",
        "\N{EN DASH}": "--",
        "\N{EM DASH}": "---",
        "\N{LEFT SINGLE QUOTATION MARK}": "{`}",
        "\N{RIGHT SINGLE QUOTATION MARK}": "'",
        "\N{ACUTE ACCENT}": "'",
        "\N{MODIFIER LETTER APOSTROPHE}": "'",
        "\N{FRACTION SLASH}": "/",
        "“": "{``}",
        "”": "''",
        "„": ",,",
        "«": "{``}",
        "»": "''",
    }
    | {
        character: f"{{\\{command}}}"
        for character, command in zip(
            "ßæÆœŒøØłŁ\N{LATIN SMALL LETTER DOTLESS I}§¶†‡©£®™‰€¡¿",
            """ss ae AE oe OE o O l L i S P dag ddag copyright pounds textregistered texttrademark
            textperthousand texteuro textexclamdown textquestiondown""".split(),  # noqa: SIM905
            strict=True,
        )
    }
    | {
        character: rf"{{\fontencoding{{T1}}\selectfont\{command}}}"
        for character, command in zip("đĐðÐþÞ", ("dj", "DJ", "dh", "DH", "th", "TH"), strict=True)
    }
)
_MATH_COMMANDS = frozendict(
    {
        "\N{MINUS SIGN}": "-",
        "\N{MULTIPLICATION SIGN}": r"\times",
        "\N{PRIME}": "{}'",
        "\N{ASTERISK OPERATOR}": r"\ast",
        "\N{TILDE OPERATOR}": r"\sim",
        "\N{DIVISION SLASH}": "/",
        "°": r"{}^\circ",
        "º": r"{}^\circ",
        "˚": r"{}^\circ",
        "±": r"\pm",
        "∓": r"\mp",
        "÷": r"\div",
        "·": r"\cdot",
        "⋅": r"\cdot",
        "∙": r"\cdot",
        "•": r"\bullet",
        "≤": r"\leq",
        "⩽": r"\leq",
        "≦": r"\leq",
        "≥": r"\geq",
        "⩾": r"\geq",
        "≧": r"\geq",
        "≪": r"\ll",
        "≫": r"\gg",
        "≠": r"\neq",
        "≈": r"\approx",
        "≅": r"\cong",
        "≡": r"\equiv",
        "∝": r"\propto",
        "∞": r"\infty",
        "√": r"\surd",
        "∂": r"\partial",
        "∇": r"\nabla",
        "∆": r"\Delta",
        "∑": r"\Sigma",
        "∏": r"\Pi",
        "∫": r"\int",
        "∈": r"\in",
        "⌀": r"\oslash",
        "∅": r"\emptyset",
        "∠": r"\angle",
        "⊥": r"\perp",
        "∥": r"\parallel",
        "¬": r"\neg",
        "→": r"\rightarrow",
        "←": r"\leftarrow",
        "↔": r"\leftrightarrow",
        "⇒": r"\Rightarrow",
        "↑": r"\uparrow",
        "↓": r"\downarrow",
        "△": r"\triangle",
        "○": r"\circ",
        "●": r"\bullet",
        "★": r"\star",
        "✓": r"\surd",
        "\N{SCRIPT SMALL L}": r"\ell",
        "ɛ": r"\varepsilon",
        "ɸ": r"\phi",
        "ϕ": r"\phi",
        "ϵ": r"\epsilon",
        "ϑ": r"\vartheta",
    }
    # The Greek alphabet, in the order of its code points. A letter with no command looks like a Latin one.
    | {
        chr(code_point): f"\\{name}" if len(name) > 1 else name
        for code_point, name in enumerate(
            """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma
            sigma tau upsilon varphi chi psi omega""".split(),  # noqa: SIM905
            start=ord("\N{GREEK SMALL LETTER ALPHA}"),
        )
    }
    | {
        chr(code_point): f"\\{name}" if len(name) > 1 else rf"\mathrm{{{name}}}"
        for code_point, name in enumerate(
            """A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P Sigma
            Sigma T Upsilon Phi X Psi Omega""".split(),  # noqa: SIM905
            start=ord("\N{GREEK CAPITAL LETTER ALPHA}"),
        )
    }
)
# The command of each combining mark on a Latin letter, and on a letter that is set in math mode.
_TEXT_ACCENTS = frozendict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0305\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328\u0331",
        "`'^~==u.\"rHvdcckb",
        strict=True,
    )
)
_MATH_ACCENTS = frozendict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0305\u0306\u0307\u0308\u030c",
        ("grave", "acute", "hat", "tilde", "bar", "bar", "breve", "dot", "ddot", "check"),
        strict=True,
    )
)
_SCRIPT_COMMANDS = frozendict({"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"})
_CHARACTER_WITH_MARKS = re.compile(r".[\u0300-\u036f]*", re.DOTALL)


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text` on one line, in text mode."""
    escaped = "".join(map(_escape_character, _CHARACTER_WITH_MARKS.findall(text)))
    return re.sub(" +", " ", escaped)


@cache
def _escape_character(character: str) -> str:
    """Return the LaTeX of `character`, which may be followed by combining marks."""
    if character in _TEXT_COMMANDS:
        return _TEXT_COMMANDS[character]
    if character in _MATH_COMMANDS:
        return rf"\ensuremath{{{_MATH_COMMANDS[character]}}}"
    if character.isspace():
        return " "
    if unicodedata.category(character[0]) in {"Cc", "Cf"}:
        return ""
    base, *marks = list(unicodedata.normalize("NFD", character))
    if marks:
        return _escape_accented_letter(base, marks) or unicodedata.normalize("NFC", character)
    # Superscripts, ligatures, full-width forms and unit signs are variants of other characters.
    equivalent = unicodedata.normalize("NFKC", character)
    if equivalent == character:
        return character
    variant_kind, _, _ = unicodedata.decomposition(character).partition(" ")
    if command := _SCRIPT_COMMANDS.get(variant_kind):
        return f"{command}{{{escape_latex(equivalent)}}}"
    return escape_latex(equivalent)


def _escape_accented_letter(base: str, marks: list[str]) -> str | None:
    """Return the LaTeX of `base` with the combining `marks`, or None if one of them has no command."""
    is_math = base in _MATH_COMMANDS
    accents = _MATH_ACCENTS if is_math else _TEXT_ACCENTS
    latex = _MATH_COMMANDS[base] if is_math else _escape_character(base).strip("{}")
    if not (base.isalpha() and latex.isascii() and all(mark in accents for mark in marks)):
        return None
    # TeX can put a mark below an accented letter, but no accent above a letter with a mark below it.
    for mark in sorted(marks, key=unicodedata.combining, reverse=True):
        latex = f"\\{accents[mark]}{{{latex}}}"
    if is_math:
        return rf"\ensuremath{{{latex}}}"
    return (
        rf"{{\fontencoding{{T1}}\selectfont{latex}}}" if "\N{COMBINING OGONEK}" in marks else f"{{{latex}}}"
    )
