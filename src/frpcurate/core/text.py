"""Text decoding and list formatting."""

import re
from collections.abc import Iterable

lazy from charset_normalizer import from_bytes

# Chinese is detected as GB2312, because `°C` and `µm` in cp1252 are also valid GB18030.
_DETECTED_ENCODINGS = ("utf_16", "cp1252", "gb2312")
# These are never chosen, since they accept most cp1252 text too. They make a detection ambiguous if their
# reading has less chaos, charset-normalizer's measure of garbled text, by more than the margin.
_COMPETING_ENCODINGS = ("big5", "cp1250", "cp1251", "euc_kr")
_CHAOS_MARGIN = 0.01
# Accents count as chaos, so French names can make every reading implausible. Such text is cp1252 unless it
# has a run of non-ASCII bytes, as other scripts do, a NUL byte, or a byte that cp1252 does not define.
_NON_WESTERN_BYTES = re.compile(rb"[\x80-\xff]{3}|[\x00\x81\x8d\x8f\x90\x9d]")
# GB18030 extends GB2312, and maps the middle dot and the dash as Windows does.
_SUPERSET_ENCODINGS = frozendict({"gb2312": "gb18030"})


def detect_encodings(content: bytes) -> list[str]:
    """Return the encodings in which `content` is plausible text. Valid UTF-8 is only UTF-8."""
    try:
        content.decode("utf_8")
    except UnicodeDecodeError:
        return _detect_legacy_encodings(content)
    return ["utf_8"]


def _detect_legacy_encodings(content: bytes) -> list[str]:
    """Return the plausible `_DETECTED_ENCODINGS` of `content`, then the competitors that read better."""
    # The library samples a few chunks, which in a long table would be ASCII. UTF-16 has NUL bytes.
    if b"\0" not in content:
        content = b"\n".join(line for line in content.splitlines() if not line.isascii())
    matches = from_bytes(
        content,
        cp_isolation=[*_DETECTED_ENCODINGS, *_COMPETING_ENCODINGS],
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    chaos = {encoding: match.chaos for match in matches for encoding in match.could_be_from_charset}
    if not chaos and not _NON_WESTERN_BYTES.search(content):
        return ["cp1252"]
    detected = [encoding for encoding in _DETECTED_ENCODINGS if encoding in chaos]
    if not detected:
        return []
    max_chaos = min(chaos[encoding] for encoding in detected) - _CHAOS_MARGIN
    competitors = [name for name in _COMPETING_ENCODINGS if name in chaos and chaos[name] < max_chaos]
    return [_SUPERSET_ENCODINGS.get(encoding, encoding) for encoding in (*detected, *competitors)]


def decode_text(content: bytes, encoding: str) -> str:
    """Decode `content` as `encoding`, without a leading byte order mark."""
    return content.decode(encoding).removeprefix("\ufeff")


def decode_config_text(content: bytes) -> str | None:
    """Decode the configuration file `content` in its first plausible encoding; return None if it has none."""
    encodings = detect_encodings(content)
    return decode_text(content, encodings[0]) if encodings else None


def pluralize(count: int, noun: str, plural: str = "") -> str:
    """Format `count` with `noun`, or unless it is 1 with `plural`, which defaults to `noun` and an "s"."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def join_names(names: Iterable[str]) -> str:
    """Join `names` as `a, b and c`."""
    *leading_names, last_name = names
    return f"{', '.join(leading_names)} and {last_name}" if leading_names else last_name
