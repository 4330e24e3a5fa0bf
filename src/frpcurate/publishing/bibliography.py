"""The bibliography of a data package: an entry for each reference of each certified study."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, count
from typing import Self

import pandas as pd
lazy from bibtexparser.entrypoint import write_string
lazy from bibtexparser.library import Library
lazy from bibtexparser.model import Entry, Field
lazy from bibtexparser.writer import BibtexFormat

from frpcurate.core.doi import extract_doi
from frpcurate.core.latex import escape_latex
from frpcurate.core.years import YEAR_REGEX
from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.curation.reconciliation.references import REFERENCE_SEPARATOR
from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.publishing.reference_parsing import find_year, parse_reference

MAX_KEY_NAME_LENGTH = 30
# A text of fewer words, such as "Smith et al., 2003", is a citation and not a full reference.
MIN_REFERENCE_WORDS = 6
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
# The first word of at least two letters, with no digit attached before it.
_FIRST_NAME = re.compile(r"(?<![a-z0-9])[a-z]{2,}")
# The numbers and brackets of a study's name. A bracket would end the label of an author-year citation.
_LABEL_NOISE = re.compile(r"\d+[a-z]?|[][(),\uff08\uff09]")
_NUMBER = re.compile(r"\d{1,9}")


@dataclass(frozen=True)
class Reference:
    """The reference `text` of `studies`. Unless `is_full`, the source gave only a short citation."""

    key: str
    text: str
    doi: str | None
    studies: tuple[str, ...]
    is_full: bool


@dataclass(frozen=True)
class Bibliography:
    """The `references` of the database `name`, in order of first appearance."""

    name: str
    references: tuple[Reference, ...]

    @classmethod
    def from_data(cls, data: CertifiedData) -> Self:
        """Collect the references of the studies in `data`. A study with no certified row has none."""
        full_references = data.audit.references
        studies_by_text: dict[str, list[str]] = defaultdict(list)
        for study in data.table["study"].dropna().unique():
            if study in full_references:
                for text in dict.fromkeys(full_references[study].split(REFERENCE_SEPARATOR)):
                    studies_by_text[text].append(study)
            elif INFERRED_STUDY_PREFIX not in study:
                studies_by_text[study].append(study)
        references: dict[str, Reference] = {}
        for text, studies in studies_by_text.items():
            stem = _create_key_stem(studies[0], text)
            candidates = chain([stem], (f"{stem}-{number}" for number in count(2)))
            key = next(key for key in candidates if key not in references)
            doi, _ = extract_doi(text)
            is_listed = studies[0] in full_references and len(_WORD.findall(text)) >= MIN_REFERENCE_WORDS
            is_full = bool(doi or is_listed or parse_reference(text))
            references[key] = Reference(key, text, doi, tuple(studies), is_full)
        return cls(data.name, tuple(references.values()))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each study and each of its references, with `key`, `doi` and `reference`."""
        rows = [
            (study, reference.key, reference.doi, reference.text if reference.is_full else None)
            for reference in self.references
            for study in reference.studies
        ]
        return pd.DataFrame(rows, columns=["study", "key", "doi", "reference"], dtype="str")

    def get_keys_by_study(self) -> dict[str, str]:
        """Return the keys of each study's entries, separated by commas as in a citation command."""
        return dict(self.to_frame().groupby("study")["key"].agg(",".join))

    def count_referenced_studies(self) -> int:
        """Return the number of studies that have a full reference or a DOI."""
        return int(self.to_frame().dropna(subset="reference")["study"].nunique())

    def format_bibtex(self) -> str:
        """Return the text of the BibTeX file."""
        bibtex_format = BibtexFormat()  # type: ignore[no-untyped-call]
        bibtex_format.indent = "  "
        bibtex_format.block_separator = "\n"
        library = Library([self._create_entry(reference) for reference in self.references])
        entries = write_string(library, bibtex_format=bibtex_format)
        return f"% The column citation_key of studies.csv gives the entries of each specimen.\n\n{entries}"

    def _create_entry(self, reference: Reference) -> Entry:
        """Return an `article` if the journal of `reference` is recognized, and otherwise a `misc` entry."""
        _, text = extract_doi(reference.text)
        values = parse_reference(text)
        if values:
            values["annote"] = reference.text
        else:
            note = reference.text if reference.is_full else f"{reference.text}, as cited in {self.name}"
            # `key` takes the place of the author in sorting, and in an author-year citation.
            label = " ".join(_LABEL_NOISE.sub(" ", extract_doi(reference.studies[0])[1]).split())
            values = {"key": label or reference.key, "note": note, "year": find_year(text)}
        values["study"] = "; ".join(reference.studies)
        fields = {name: _escape_value(value) for name, value in values.items() if value}
        if "title" in fields:
            # A style would otherwise lower the case of abbreviations such as FRP.
            fields["title"] = f"{{{fields['title']}}}"
        if reference.doi:
            fields["doi"] = reference.doi
        entry_type = "article" if "journal" in fields else "misc"
        return Entry(entry_type, reference.key, [Field(name, value) for name, value in fields.items()])


def _create_key_stem(study: str, text: str) -> str:
    """Return a key such as `smith2003` from the name `study` and its reference `text`, or else `ref24`."""
    doi, label = extract_doi(study)
    _, text = extract_doi(text)
    if doi and not label.strip():
        return "doi" + re.sub(r"[^a-z0-9]+", "-", doi.lower()).strip("-")
    for source in (label, text):
        ascii_text = unicodedata.normalize("NFKD", source).encode("ascii", "ignore").decode().lower()
        if name := _FIRST_NAME.search(ascii_text):
            year = YEAR_REGEX.search(source)
            return name[0][:MAX_KEY_NAME_LENGTH] + (year[0] if year else find_year(text))
    number = _NUMBER.search(unicodedata.normalize("NFKD", label))
    return f"ref{int(number[0])}" if number else "ref"


def _escape_value(value: str) -> str:
    """Escape `value` for LaTeX. BibTeX counts even an escaped brace, and some parsers react to any `@`."""
    latex = escape_latex(value).replace(r"\}", r"\textbraceright{}").replace(r"\{", r"\textbraceleft{}")
    return latex.replace("@", "{@}")
