"""The text that stands for a missing value in a cell.

The patterns are valid in both Python's syntax and RE2's, and match a whole cell.
"""

import re

# In a column of numbers these can mean nothing else, so they are read as missing without a rule.
# They are in lower case, and match in any case.
MISSING_MARKERS = (
    *("na", "n/a", "n.a.", "n.a", "n. a.", "nan", "null", "none"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}"),
    *("k.a.", "k. a.", "未知", "不明"),
    *("unknown", "missing", "not given", "not reported", "not available"),
)
# These may also mean zero, a detection limit or a footnote, so they are reported until a rule lists them.
_AMBIGUOUS_MARKER_PATTERNS = (
    "[-\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}\N{HORIZONTAL BAR}\N{MIDDLE DOT}" + r"_/\\?*.]{1,5}",
    r"n[./ ]?[adr]\.?",
    "nil",
    "not [a-z]+",
)
_MARKER_ALTERNATIVES = "|".join([*map(re.escape, MISSING_MARKERS), *_AMBIGUOUS_MARKER_PATTERNS])
_ERROR_ALTERNATIVES = r"#[A-Z/0_]+[!?]|#N/A|#NV|Err:\d+"

# Any marker, ambiguous or not.
MISSING_MARKER_PATTERN = f"(?i)^(?:{_MARKER_ALTERNATIVES})$"
# The error value of a spreadsheet formula, which is a fault to report, and no marker.
FORMULA_ERROR_PATTERN = f"^(?:{_ERROR_ALTERNATIVES})$"
# Either of the two: a cell that is filled, but holds neither a number nor a word.
NO_VALUE_PATTERN = f"(?i)^(?:{_MARKER_ALTERNATIVES}|{_ERROR_ALTERNATIVES})$"
