"""The file `CITATION.cff`, in the Citation File Format 1.2.0."""

import json

from frpcurate.config.licences import COMMON_LICENCES, get_licence_url
from frpcurate.publishing.metadata import Author, PackageMetadata


def format_citation_file(metadata: PackageMetadata, abstract: str) -> str:
    """Return the text of the citation file for `metadata` and `abstract`."""
    # The format requires an author.
    authors = metadata.authors or (Author("anonymous"),)
    record = {
        "cff-version": "1.2.0",
        "message": "If you use this dataset, please cite it, and the original studies in references.bib.",
        "type": "dataset",
        "title": metadata.title,
        "version": metadata.version,
        "date-released": metadata.date.isoformat(),
        "doi": metadata.doi,
        "abstract": abstract,
    }
    # The format lists the SPDX identifiers of 2021, so any but the common ones is given by its address.
    if metadata.licence in COMMON_LICENCES:
        record["license"] = metadata.licence
    elif metadata.licence:
        record["license-url"] = get_licence_url(metadata.licence)
    # JSON values are valid YAML, and their quoted text is text to the parsers of YAML 1.1 and 1.2 alike.
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in record.items() if value]
    lines.append("authors:")
    lines += [f"  - {json.dumps(_describe_author(author), ensure_ascii=False)}" for author in authors]
    return "\n".join(lines) + "\n"


def _describe_author(author: Author) -> dict[str, str]:
    record = {"name": author.name}
    if author.family_names:
        record = {"family-names": author.family_names, "given-names": author.given_names}
    return record | {"orcid": author.orcid_url} if author.orcid_url else record
