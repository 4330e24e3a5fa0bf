"""The text that a number format displays beside a number, such as the unit in `0.00" kips"`."""

import re

# Quoted text, an escaped character, a padding or fill character or bracketed code, and any other character.
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|(.)', re.DOTALL)
# Each comma after the last digit divides the displayed number by 1,000.
_SCALING_COMMAS = re.compile(r"[0#?](,+)(?![,0#?])")
_DISPLAYED_NUMBER = re.compile(r"[-+\u2212]?\d[\d\s.,']*(?:[eE][-+]?\d+)?(.*)")


def parse_format_literal(format_code: str) -> str:
    """Return the literal text in the first section of `format_code`, after any power of ten it implies."""
    literal = ""
    placeholders = ""
    for quoted, escaped, other in _FORMAT_TOKEN.findall(format_code):
        if other == ";":
            break
        literal += quoted or escaped or (other if other in " °" else "")
        placeholders += other
    literal = literal.strip()
    if not re.search(r"[0#?]|General", placeholders) or not re.search(r'[^\W\d]|[%°‰"]', literal):
        return ""
    if commas := _SCALING_COMMAS.search(placeholders):
        # In `0,"k"`, the letter only abbreviates the thousands.
        return "" if literal in ("k", "K", "M") else f"1e-{3 * len(commas[1])} {literal}"
    return literal


def parse_displayed_literal(displayed_text: str) -> str:
    """Return the text after the number in `displayed_text`."""
    match = _DISPLAYED_NUMBER.fullmatch(displayed_text.strip())
    return match[1].strip() if match else ""
