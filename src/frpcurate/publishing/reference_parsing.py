"""Split a formatted reference into BibTeX fields.

A reference is split only if all of it follows a common style. Otherwise its text is kept whole, because a
wrong author or title would be printed in a paper unnoticed.
"""

import re

from frpcurate.core.years import YEAR_PATTERN, YEAR_REGEX

# Text of fewer words than this is an abbreviated journal name rather than a title.
MIN_TITLE_WORDS = 3
# Longer text is not split, which bounds the backtracking of the patterns.
MAX_REFERENCE_LENGTH = 1000

_YEAR = rf"(?P<year>{YEAR_PATTERN})[a-z]?"
# A title has no period but a decimal point, and ends with a word, or with a part number such as "Part I".
_TITLE_AND_REST = (
    r"(?P<title>[^\s\d](?:[^.?]|\.(?=\d))+?(?:(?:[^\s.]{2}|[Pp]art \w)(?=\.)|\?))\.?(?:\s+(?P<rest>.*))?"
)
_STYLES = tuple(
    map(
        re.compile,
        (
            # IEEE and ASCE: authors, an optional year, and a quoted title.
            rf"(?P<authors>[^“\"(]+?)[\s,]*(?:\(?{_YEAR}\)?[\s,.]*)?[“\"](?P<title>[^“”\"]+)[”\"](?P<rest>.*)",
            # APA and Harvard: authors, a year, and a title that ends with a period.
            rf"(?P<authors>[^\d(]+?)[\s,]*\(?{_YEAR}(?:\)[.,]?|\.)\s+{_TITLE_AND_REST}",
            # Vancouver: authors whose initials have no periods. "John A. Smith, ..." is not of this style.
            rf"(?!\S+ [A-Z]\. [^.]*,)(?P<authors>[^\d.]+(?: [A-Z]{{1,3}}|et al))\.\s+{_TITLE_AND_REST}",
        ),
    )
)
_NAME_WORD = r"[^\W\d_][^\W\d_]+(?:[-'\u2019][^\W\d_]+)*"
_SURNAME = rf"{_NAME_WORD}(?: {_NAME_WORD}){{0,2}}"
_DOTTED_INITIALS = r"[^\W\d_a-z](?:\.[ -]?[^\W\d_a-z]|-[^\W\d_a-z])*\.?"
_AUTHOR_SEPARATOR = r"(?:[,;]\s*(?:and |& )?|\s+(?:and|&)\s+|$)"
_AUTHOR_STYLES = tuple(
    re.compile(pattern + _AUTHOR_SEPARATOR)
    for pattern in (
        rf"(?P<surname>{_SURNAME}), ?(?P<initials>{_DOTTED_INITIALS})",
        rf"(?P<initials>{_DOTTED_INITIALS})(?<=\.) ?(?P<surname>{_SURNAME}?)",
        rf"(?P<surname>{_SURNAME}?) (?P<initials>[A-Z]{{1,3}}|{_DOTTED_INITIALS})",
    )
)
_LIST_NUMBER = re.compile(r"^\s*(?:\[\d+\]|\d{1,3}\.\s)[,.]?")
_ET_AL = re.compile(r",?\s*et al\.?$")
_JOURNAL = r"(?P<journal>[^\d,;:]+?)[,.]?\s*"
_VOLUME = r"(?P<volume>\d+)?\s*(?:\((?P<number>[\w\u2013-]+)\))?"
_PAGES = r"(?P<pages>\d+(?:\s*[\u2013-]+\s*\d+)?)"
_JOURNAL_STYLES = tuple(
    map(
        re.compile,
        (
            rf"{_JOURNAL}(?:{_YEAR}[;,]\s*)?(?=[\d(]){_VOLUME}\s*[:,]\s*(?:pp?\.\s*)?{_PAGES}"
            r"(?:\.? \((?P<note>in \w+)\))?",
            rf"{_JOURNAL}vol\. (?P<volume>\d+),\s*(?:no\. (?P<number>[\d\u2013-]+),\s*)?pp?\. {_PAGES},"
            rf"\s*(?:[A-Z][a-z]{{2,3}}\.? )?{_YEAR}",
        ),
    )
)
_PUNCTUATION = " ,.;:"


def parse_reference(text: str) -> dict[str, str]:
    """Return the BibTeX fields of the reference `text`, or no fields if its style is not recognized.

    The result has `author`, `title` and `year`, and either `journal` with its details or `howpublished`.
    """
    if len(text) > MAX_REFERENCE_LENGTH:
        return {}
    for style in _STYLES:
        match = style.fullmatch(_LIST_NUMBER.sub("", text).strip(" ,;"))
        if not match or len(match["title"].split()) < MIN_TITLE_WORDS:
            continue
        rest = (match["rest"] or "").strip(_PUNCTUATION)
        fields = {
            "author": _parse_authors(match["authors"]),
            "title": match["title"].strip(_PUNCTUATION),
            **_parse_publication(rest),
        }
        fields["year"] = match.groupdict().get("year") or fields.get("year") or find_year(rest)
        if fields["author"] and fields["year"]:
            # A style prints the year after this field.
            fields["howpublished"] = (
                fields.get("howpublished", "").removesuffix(fields["year"]).strip(_PUNCTUATION)
            )
            return {name: value for name, value in fields.items() if value}
    return {}


def find_year(text: str) -> str:
    """Return the year in `text`, or an empty string if it has none, or several numbers that could be one."""
    years = set(YEAR_REGEX.findall(text))
    return years.pop() if len(years) == 1 else ""


def _parse_authors(text: str) -> str:
    """Return the list of names `text` in BibTeX's form, or an empty string if it follows no one style."""
    names, et_al_count = _ET_AL.subn("", text.strip(" ,"))
    for style in _AUTHOR_STYLES:
        matches = list(style.finditer(names))
        if matches and "".join(match[0] for match in matches) == names:
            authors = [f"{match['surname']}, {_format_initials(match['initials'])}" for match in matches]
            return " and ".join([*authors, "others"] if et_al_count else authors)
    return ""


def _format_initials(initials: str) -> str:
    """Return `initials` with a period after each, since BibTeX would read "AB" as one given name."""
    parts = [" ".join(f"{letter}." for letter in part if letter.isalpha()) for part in initials.split("-")]
    return "-".join(parts)


def _parse_publication(text: str) -> dict[str, str]:
    """Return the journal, volume, number, pages and year in `text`, or else `text` as `howpublished`."""
    for style in _JOURNAL_STYLES:
        if match := style.fullmatch(text):
            fields = {name: value for name, value in match.groupdict().items() if value}
            return fields | {"pages": re.sub(r"\D+", "--", fields["pages"])}
    return {"howpublished": text}
