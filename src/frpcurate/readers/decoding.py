"""Decoding of a text source, with errors that name `--encoding`."""

import re

from frpcurate.core.errors import SourceError
from frpcurate.core.text import decode_text, detect_encodings

# Shown in the error when no encoding is plausible.
EXAMPLE_ENCODINGS = ("cp1252", "cp1250", "cp1251", "gb18030", "big5", "shift_jis")
EXCERPT_CHARACTERS = 40
EXCERPT_LEADING_BYTES = 10

_NON_ASCII_BYTE = re.compile(rb"[\x80-\xff]")
_FIX = "Give --encoding NAME (or `encoding:` in the rule file), or save the file as CSV UTF-8."


def decode_source(content: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """Decode the `content` of the file `name` as `encoding`, or in its only plausible encoding if None.

    Return the text, and a note if a legacy encoding was detected.
    """
    encodings = [encoding] if encoding else detect_encodings(content)
    if len(encodings) == 1:
        text = _decode_strictly(content, name, encodings[0])
        if "\0" not in text:
            is_certain = encoding or encodings[0].startswith("utf")
            return text, "" if is_certain else _describe_detection(content, encodings[0])
    if b"\0" in content:
        line_number = content.count(b"\n", 0, content.index(b"\0")) + 1
        raise SourceError(
            f"{name} is not text: line {line_number} has a NUL byte. Remove it, or, if the file is UTF-16 "
            "with no byte order mark, give --encoding utf-16-le."
        )
    excerpts = "; ".join(
        f"{_decode_excerpt(content, candidate)!r} in {candidate}"
        for candidate in encodings or EXAMPLE_ENCODINGS
    )
    raise SourceError(f"{name} is not UTF-8, and its encoding is ambiguous: it reads {excerpts}. {_FIX}")


def _describe_detection(content: bytes, encoding: str) -> str:
    """Return a note on reading `content` as `encoding`: no detector separates cp1250 from cp1252."""
    return (
        f"The file is not UTF-8, and was read as {encoding}, as in {_decode_excerpt(content, encoding)!r}. "
        f"If accented letters or symbols are wrong, it has another encoding, such as cp1250. {_FIX}"
    )


def _decode_strictly(content: bytes, name: str, encoding: str) -> str:
    try:
        return decode_text(content, encoding)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise SourceError(
            f"{name} is not text in the encoding {encoding}: line {line_number} has the invalid byte "
            f"0x{content[error.start]:02X}. {_FIX}"
        ) from None
    except LookupError, ValueError:
        raise SourceError(
            f"{encoding!r} is not a known text encoding. "
            f"Give --encoding a name such as utf-8, {', '.join(EXAMPLE_ENCODINGS)}."
        ) from None


def _decode_excerpt(content: bytes, encoding: str) -> str:
    """Decode the part of a line of `content` around its first non-ASCII byte."""
    match = _NON_ASCII_BYTE.search(content)
    offset = match.start() if match else 0
    start = max(content.rfind(b"\n", 0, offset) + 1, offset - EXCERPT_LEADING_BYTES)
    return content[start:].splitlines()[0].decode(encoding, errors="replace")[:EXCERPT_CHARACTERS]
