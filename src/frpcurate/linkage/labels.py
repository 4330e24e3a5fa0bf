"""Decide whether two labels name the same specimen."""

import re
from functools import lru_cache
from itertools import pairwise

from frpcurate.linkage.citations import PARSE_CACHE_SIZE, strip_accents

SAME_LABEL_SIMILARITY = 1.0
PARTIAL_LABEL_SIMILARITY = 0.5

_TOKEN = re.compile(r"\d+|[^\W\d_]+")
# A spreadsheet may store the label 12 as 12.0.
_INTEGER_AS_FLOAT = re.compile(r"^(\d+)\.0$")
_OPTIONAL_SEPARATOR = re.compile(r"(?<!\d)-|-(?!\d)")
# OCR confuses 1 with l or I, and 0 with O.
_OCR_CONFUSIONS = str.maketrans("lio", "110")


@lru_cache(maxsize=PARSE_CACHE_SIZE)
def _tokenize_label(label: str) -> tuple[str, ...]:
    """Split `label` into lower-case runs of letters and runs of digits, without leading zeros."""
    text = _INTEGER_AS_FLOAT.sub(r"\1", strip_accents(label).strip())
    return tuple(token.lstrip("0") or "0" for token in _TOKEN.findall(text.casefold()))


def normalize_label(label: str) -> str:
    """Return one form for `B-01`, `b 1` and `B1`, and '' for a placeholder. `1-12` and `11-2` differ."""
    return "-".join(_tokenize_label(label))


@lru_cache(maxsize=PARSE_CACHE_SIZE)
def build_label_key(label: str) -> str:
    """Return the normalized `label` with separators only between digits, so `W-MC-1` equals `WMC1`."""
    return _OPTIONAL_SEPARATOR.sub("", normalize_label(label))


def compute_label_similarity(left: str, right: str) -> float:
    """Return the similarity of the labels `left` and `right`, or NaN if either is blank.

    It is `SAME_LABEL_SIMILARITY` for equal tokens, `PARTIAL_LABEL_SIMILARITY` for a prefix, a suffix or
    an OCR confusion, and otherwise 0. Digits compare exactly, so `B1` and `B7` score 0.
    """
    shorter, longer = sorted((_tokenize_label(left), _tokenize_label(right)), key=len)
    if not shorter:
        return float("nan")
    if build_label_key(left) == build_label_key(right):
        return SAME_LABEL_SIMILARITY
    if shorter in (longer[: len(shorter)], longer[-len(shorter) :]):
        return PARTIAL_LABEL_SIMILARITY
    if "".join(shorter).translate(_OCR_CONFUSIONS) == "".join(longer).translate(_OCR_CONFUSIONS):
        return PARTIAL_LABEL_SIMILARITY
    return 0.0


def _list_bigrams(label: str) -> set[tuple[str, str]]:
    """Return the pairs of adjacent characters in the key of `label`, which is padded with spaces."""
    return set(pairwise(f" {build_label_key(label)} "))


def compute_label_overlap(left: str, right: str) -> float:
    """Return the Dice coefficient of the bigrams of the labels `left` and `right`.

    It ranks the labels of one series: `48E` overlaps `48 (East)` more than `48 (West)`.
    """
    left_bigrams = _list_bigrams(left)
    right_bigrams = _list_bigrams(right)
    return 2 * len(left_bigrams & right_bigrams) / (len(left_bigrams) + len(right_bigrams))
