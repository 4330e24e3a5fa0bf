"""The descriptor of a data package, by the Data Package standard 2.0."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.config.licences import get_licence_url
from frpcurate.core.doi import extract_doi, format_doi_url
from frpcurate.publishing.layout import slugify_name
from frpcurate.publishing.metadata import Author, PackageMetadata
from frpcurate.storage.hashes import hash_files

PROFILE_URL = "https://datapackage.org/profiles/2.0/datapackage.json"
# Python's `mimetypes` would read these from the operating system.
MEDIA_TYPES = frozendict(
    bib="application/x-bibtex",
    cff="application/yaml",
    csv="text/csv",
    html="text/html",
    json="application/json",
    md="text/markdown",
    parquet="application/vnd.apache.parquet",
    txt="text/plain",
    xlsx="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    yaml="application/yaml",
)

type TableFields = Sequence[Mapping[str, object]]


def describe_package(
    metadata: PackageMetadata, name: str, description: str, sources: Sequence[str]
) -> dict[str, Any]:
    """Return the descriptor's properties for the package `name`, with the citations `sources`."""
    properties = {
        "$schema": PROFILE_URL,
        "name": slugify_name(name),
        "id": metadata.doi and format_doi_url(metadata.doi),
        "title": metadata.title,
        "description": description,
        "version": metadata.version,
        "created": f"{metadata.date.isoformat()}T00:00:00Z",
        "licenses": metadata.licence
        and [_omit_empty(name=metadata.licence, path=get_licence_url(metadata.licence))],
        "contributors": [_describe_author(author) for author in metadata.authors],
        "sources": [_describe_source(citation) for citation in sources],
    }
    return _omit_empty(**properties)


def describe_resources(directory: Path, fields_by_table: Mapping[str, TableFields]) -> list[dict[str, Any]]:
    """Return a resource for each file in `directory`, starting with the tables in `fields_by_table`."""
    file_hashes = hash_files(directory)
    resources = []
    # Paths sort differently on Windows, so the names are sorted as text.
    for name in dict.fromkeys([*fields_by_table, *sorted(file_hashes)]):
        path = directory / name
        file_format = path.suffix.removeprefix(".")
        resource = {
            "name": slugify_name(name.removesuffix(".csv")),
            "path": name,
            # The profile has no type for an opaque file. Given "json" or "xlsx", the `frictionless` validator
            # would parse the file as a descriptor or a table; given capitals, it checks the size and hash.
            "format": file_format if file_format == "csv" else file_format.upper(),
            "mediatype": MEDIA_TYPES[file_format],
            "bytes": path.stat().st_size,
            "hash": f"sha256:{file_hashes[name]}",
        }
        if file_format == "csv":
            resource |= _describe_table(fields_by_table.get(name) or _read_text_fields(path))
        resources.append(resource)
    return resources


def _describe_table(fields: TableFields) -> dict[str, Any]:
    return {
        "type": "table",
        "encoding": "utf-8",
        "dialect": {"delimiter": ",", "lineTerminator": "\n"},
        "schema": {"fields": fields, "missingValues": [""]},
    }


def _read_text_fields(path: Path) -> TableFields:
    """Return a text field for each column of the CSV file at `path`, so that a validator infers no type."""
    header = pd.read_csv(path, header=None, nrows=1, dtype="str", na_filter=False)
    return [{"name": name, "type": "string"} for name in header.iloc[0]]


def _describe_author(author: Author) -> dict[str, Any]:
    return _omit_empty(
        title=author.name,
        givenName=author.given_names,
        familyName=author.family_names,
        path=author.orcid_url,
        roles=["creator"],
    )


def _describe_source(citation: str) -> dict[str, Any]:
    doi, _ = extract_doi(citation)
    return _omit_empty(title=citation, path=doi and format_doi_url(doi))


def _omit_empty(**properties: object) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value}
