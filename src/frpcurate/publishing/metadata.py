"""The title, authors, licence, version, date and DOI of a data package."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

lazy from bibtexparser.middlewares.names import parse_single_name_into_parts

from frpcurate.config.licences import normalize_licence
from frpcurate.core.doi import extract_doi
from frpcurate.core.errors import FrpcurateError

DEFAULT_VERSION = "1.0.0"
# A version is part of the archive's file name.
_VERSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+_-]{0,39}")
# The Citation File Format allows these characters in a DOI.
_CITABLE_DOI = re.compile(r"[A-Za-z0-9:/_;\-.()\[\]]+")
_ORCID = re.compile(r"[\s<(\[]*(?:https?://orcid\.org/)?(?P<orcid>(?:\d{4}-){3}\d{3}[\dX])[>)\]]?$")
_ORGANIZATION = re.compile(
    r"\d|&|\b(?:association|cent(?:er|re)|college|committee|consortium|council|department|gmbh|group|inc"
    r"|institut\w*|lab|laborator\w+|ltd|of|project|school|society|team|universi\w+)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Author:
    """A person, who has `given_names` and `family_names`, or an organization, which has only a `name`."""

    name: str
    given_names: str = ""
    family_names: str = ""
    orcid_url: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse `text`: "Family, Given", "Given Family" or an organization, and then any ORCID iD."""
        name = " ".join(text.split())
        orcid_url = None
        if match := _ORCID.search(name):
            name = name[: match.start()].rstrip(",;")
            orcid_url = f"https://orcid.org/{match['orcid']}"
        if not name:
            raise FrpcurateError(f"The author {text!r} has no name. Give one such as 'Family, Given'.")
        if _ORGANIZATION.search(name):
            return cls(name, orcid_url=orcid_url)
        parts = parse_single_name_into_parts(name, strict=False)
        if not parts.first or not parts.last or parts.jr:
            return cls(name, orcid_url=orcid_url)
        given_names = " ".join(parts.first)
        family_names = " ".join([*parts.von, *parts.last])
        return cls(f"{given_names} {family_names}", given_names, family_names, orcid_url)


@dataclass(frozen=True)
class PackageMetadata:
    """What a citation of a package states."""

    title: str
    authors: tuple[Author, ...]
    licence: str | None
    version: str
    date: datetime.date
    doi: str | None

    @classmethod
    def from_options(
        cls,
        title: str,
        authors: Sequence[str],
        licence: str | None,
        version: str | None,
        date: datetime.date | str | None,
        doi: str | None,
    ) -> Self:
        """Validate and normalize the options of `publish`. The default `date` is today's, in UTC."""
        return cls(
            title=" ".join(title.split()),
            authors=tuple(dict.fromkeys(map(Author.parse, authors))),
            licence=normalize_licence(licence) if licence else None,
            version=_validate_version(str(version or DEFAULT_VERSION)),
            date=_parse_date(date or datetime.datetime.now(datetime.UTC)),
            doi=_parse_doi(doi) if doi else None,
        )


def _validate_version(version: str) -> str:
    if not _VERSION.fullmatch(version):
        raise FrpcurateError(
            f"The version {version!r} is invalid. Use letters, digits, dots and hyphens, as in 1.0.0."
        )
    return version


def _parse_date(date: datetime.date | str) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(date)).date()
    except ValueError:
        raise FrpcurateError(f"The date {date!r} is invalid. Write it as YYYY-MM-DD.") from None


def _parse_doi(text: str) -> str:
    doi, remainder = extract_doi(text)
    if not doi or remainder.strip() or not _CITABLE_DOI.fullmatch(doi):
        raise FrpcurateError(f"{text!r} is not a DOI. Give one such as 10.5281/zenodo.1234567.")
    return doi
