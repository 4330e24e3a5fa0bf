"""Certified data as a data package that is ready to deposit."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from frpcurate.curation.certification.certificate import compute_seal
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.certification.directory import save_certified
from frpcurate.curation.certification.redaction.certified_data import (
    find_redacted_sources,
    has_excluded_values,
)
from frpcurate.publishing.archive import create_archive
from frpcurate.publishing.bibliography import Bibliography
from frpcurate.publishing.citation_file import format_citation_file
from frpcurate.publishing.descriptor import TableFields, describe_package, describe_resources
from frpcurate.publishing.dictionary import (
    CITATION_KEY_COLUMN,
    CITATION_KEY_MEANING,
    build_data_dictionary,
    build_study_mapping,
    get_field_type,
)
from frpcurate.publishing.evidence import Evidence
from frpcurate.publishing.layout import (
    AUDIT_DIRECTORY,
    DESCRIPTOR_FILE,
    GIT_ATTRIBUTES_FILE,
    PACKAGE_FORMAT,
    slugify_name,
)
from frpcurate.publishing.metadata import PackageMetadata
from frpcurate.publishing.methods import build_abstract, build_methods_paragraph
from frpcurate.publishing.protocol import build_checklist
from frpcurate.publishing.readme import format_readme
from frpcurate.storage.tables import escape_column_names, write_csv

# The tables whose columns the data dictionary describes.
_SPECIMEN_TABLES = ("data.csv", "studies.csv")


@dataclass(frozen=True, eq=False)
class Package:
    """The content and metadata of a data package."""

    evidence: Evidence
    metadata: PackageMetadata

    @property
    def data(self) -> CertifiedData:
        """The certified data, as it is published."""
        return self.evidence.data

    @property
    def archive_name(self) -> str:
        """The file name of the zip, which is written into the package's directory."""
        return f"{slugify_name(self.data.name)}-{self.metadata.version}.zip"

    @cached_property
    def dictionary(self) -> pd.DataFrame:
        """The meaning, unit and origin of each column."""
        return build_data_dictionary(self.data)

    @cached_property
    def bibliography(self) -> Bibliography:
        """The references of the certified studies."""
        return Bibliography.from_data(self.data)

    @cached_property
    def checklist(self) -> pd.DataFrame:
        """The items of the reporting protocol, each with its status."""
        return build_checklist(self.evidence)

    @cached_property
    def methods(self) -> str:
        """A methods paragraph for a paper."""
        return build_methods_paragraph(self.evidence)

    def describe_completeness(self) -> list[str]:
        """Return sentences on how many studies have a full reference, and on any excluded rows."""
        study_count = self.data.certificate["result"]["studies"]
        referenced_count = self.bibliography.count_referenced_studies()
        sentences = [
            f"A full reference or a DOI is given for {referenced_count:,} of {study_count:,} studies."
        ]
        if has_excluded_values(self.data):
            sentences.append("The audit files include the values of the rows that were excluded.")
        elif find_redacted_sources(self.data):
            sentences.append("The audit files list each excluded row with its reason, but not its values.")
        return sentences

    def write_files(self, directory: Path) -> None:
        """Write the package into `directory`. It includes the files that are already there."""
        save_certified(self.data, directory / AUDIT_DIRECTORY)
        tables = {
            "data.csv": self.data.table,
            "dictionary.csv": self.dictionary,
            "studies.csv": build_study_mapping(self.data, self.bibliography.get_keys_by_study()),
            "protocol.csv": self.checklist,
        }
        for name, table in tables.items():
            write_csv(table, directory / name)
        abstract = build_abstract(self.evidence)
        paragraphs = {"Methods": [self.methods], "Completeness": self.describe_completeness()}
        texts = {
            "README.md": format_readme(self.metadata, abstract, self.dictionary, paragraphs),
            "CITATION.cff": format_citation_file(self.metadata, abstract),
            "references.bib": self.bibliography.format_bibtex(),
            "methods.txt": f"{self.methods}\n",
        }
        for name, text in texts.items():
            (directory / name).write_bytes(text.encode())

        fields = {name: self._describe_fields(name, table) for name, table in tables.items()}
        descriptor = self._build_descriptor(describe_resources(directory, fields))
        text = json.dumps(descriptor | {"seal": compute_seal(descriptor)}, indent=2, ensure_ascii=False)
        (directory / DESCRIPTOR_FILE).write_bytes(f"{text}\n".encode())
        # Git would otherwise change the line endings on Windows, and the hashes with them.
        (directory / GIT_ATTRIBUTES_FILE).write_bytes(b"* -text\n")
        names = [
            DESCRIPTOR_FILE,
            *(resource["path"] for resource in descriptor["resources"]),
            GIT_ATTRIBUTES_FILE,
        ]
        archive = create_archive({name: (directory / name).read_bytes() for name in names})
        (directory / self.archive_name).write_bytes(archive)

    def _build_descriptor(self, resources: list[dict[str, Any]]) -> dict[str, Any]:
        sources = [certificate["source"] for certificate in self.evidence.source_certificates]
        citations = [source["citation"] or source["file"] for source in sources]
        return describe_package(self.metadata, self.data.name, self.methods, citations) | {
            "resources": resources,
            "frpcurate": {
                "format": PACKAGE_FORMAT,
                "synthetic": self.data.synthetic,
                "archive": self.archive_name,
            },
        }

    def _describe_fields(self, file_name: str, table: pd.DataFrame) -> TableFields:
        annotations = self.dictionary.set_index("column")[["meaning", "unit"]]
        annotations = annotations.rename(columns={"meaning": "description"})
        fields = []
        for header, (name, values) in zip(escape_column_names(table.columns), table.items(), strict=True):
            field = {"name": header, "type": get_field_type(values)}
            if (file_name, name) == ("studies.csv", CITATION_KEY_COLUMN):
                field["description"] = CITATION_KEY_MEANING
            elif file_name in _SPECIMEN_TABLES:
                field |= annotations.loc[name].dropna().to_dict()
            fields.append(field)
        return fields
