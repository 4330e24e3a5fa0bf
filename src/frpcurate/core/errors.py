"""The exceptions that frpcurate raises, and suggestions for their messages."""

from collections.abc import Iterable
lazy from difflib import get_close_matches

MAX_LISTED_CHOICES = 12


class FrpcurateError(Exception):
    """Base class of all errors. The message names the location of the problem and its fix."""


class SourceError(FrpcurateError):
    """A source file or DataFrame cannot be read, or is past a size limit."""


class ConfigError(FrpcurateError):
    """A rule, schema, study or decision file is invalid, or does not fit its source."""


class StorageError(FrpcurateError):
    """An output cannot be written safely, or a stored result is missing, modified or damaged."""


def suggest_choices(word: object, choices: Iterable[str], max_listed: int = MAX_LISTED_CHOICES) -> str:
    """Return a sentence that suggests the choice closest to `word`, or else lists the first choices."""
    choice_by_key = {choice.casefold(): choice for choice in choices}
    if matches := get_close_matches(str(word).casefold(), choice_by_key, n=1):
        return f"Did you mean {choice_by_key[matches[0]]!r}?"
    listing = ", ".join(list(choice_by_key.values())[:max_listed])
    ellipsis = ", ..." if len(choice_by_key) > max_listed else ""
    return f"Choose from: {listing}{ellipsis}." if listing else ""
