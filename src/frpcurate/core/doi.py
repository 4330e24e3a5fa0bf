"""Find a digital object identifier (DOI) in text."""

import re
from urllib.parse import quote, unquote

_DOI_PATTERN = r"10\.\d{4,9}/[A-Za-z0-9\-._;:()/<>\[\]+#%]+"
# A DOI with its optional label or resolver. Its suffix may hold brackets and semicolons.
_DOI = re.compile(
    r"(?:(?P<resolver>(?:https?://)?(?:dx\.|www\.)?doi\.org/)|\bdoi\s*[:\uff1a]?\s*)*"
    rf"(?<![\d.])(?P<doi>{_DOI_PATTERN})",
    re.IGNORECASE,
)
_OPENING_BRACKETS = frozendict({")": "(", "]": "[", ">": "<"})


def extract_doi(text: str) -> tuple[str | None, str]:
    """Return the first DOI in `text`, if it has one, and `text` without that DOI and its label."""
    match = _DOI.search(text)
    if not match:
        return None, text
    doi = _strip_trailing_punctuation(match["doi"])
    remainder = text[: match.start()] + text[match.start("doi") + len(doi) :]
    # A BibTeX file has a DOI verbatim, so decoding must add no brace, backslash or line break.
    decoded_doi = unquote(doi)
    is_url_encoded = match["resolver"] and re.fullmatch(_DOI_PATTERN, decoded_doi)
    return decoded_doi if is_url_encoded else doi, remainder


def format_doi_url(doi: str) -> str:
    """Return the address that resolves `doi`."""
    return f"https://doi.org/{quote(doi)}"


def _strip_trailing_punctuation(doi: str) -> str:
    """Return `doi` without the punctuation, or the closing bracket, of the sentence around it."""
    while True:
        last = doi[-1]
        is_unmatched = last in _OPENING_BRACKETS and doi.count(last) > doi.count(_OPENING_BRACKETS[last])
        if last not in ".;:" and not is_unmatched:
            return doi
        doi = doi[:-1]
