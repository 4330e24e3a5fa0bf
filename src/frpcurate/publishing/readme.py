"""The file `README.md` of a data package."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from frpcurate.config.licences import get_licence_url
from frpcurate.core.doi import format_doi_url
from frpcurate.publishing.metadata import PackageMetadata

FILE_DESCRIPTIONS = frozendict(
    {
        "data.csv": "One row for each specimen, in UTF-8. An empty cell is a missing value. Text that a "
        "spreadsheet would run as a formula has a leading apostrophe.",
        "data.xlsx": "The same data, the data dictionary and the references, as a workbook.",
        "dictionary.csv": "The meaning, unit and origin of each column.",
        "studies.csv": "The study of each specimen, its cross-validation group and its citation key.",
        "references.bib": "The references of the studies, as BibTeX.",
        "protocol.csv": "The reporting checklist.",
        "methods.txt": "The methods paragraph.",
        "report.html": "The audit summary, the checklist and the data dictionary, as a web page.",
        "audit/": "The certificate, schema, rules, ledger of changes, findings and rows set aside.",
        "CITATION.cff": "The citation of this dataset.",
        "datapackage.json": "The Data Package descriptor, with the SHA-256 hash of each file.",
    }
)
# Characters with a meaning within a line of Markdown. An underscore within a word has none.
_MARKDOWN_CHARACTER = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])")


def format_readme(
    metadata: PackageMetadata,
    abstract: str,
    dictionary: pd.DataFrame,
    paragraphs: Mapping[str, Sequence[str]],
) -> str:
    """Return the Markdown for `metadata`, `abstract`, the columns in `dictionary` and titled `paragraphs`."""
    columns = dictionary[["column", "meaning", "unit", "missing"]].fillna("")
    blocks = [
        f"# {_escape_markdown(metadata.title)}",
        _escape_markdown(abstract),
        "## Citation and licence",
        _format_citation(metadata),
        "Please also cite the original studies, which are listed in `references.bib`.",
        _format_licence(metadata.licence),
        "## Files",
        _format_table(["File", "Contents"], FILE_DESCRIPTIONS.items()),
        "To check that the files are intact, run `frpcurate verify` on the zip or on this directory.",
        "## Columns",
        _format_table(["Column", "Meaning", "Unit", "Missing values"], columns.to_numpy()),
    ]
    for title, texts in paragraphs.items():
        blocks += [f"## {title}", *map(_escape_markdown, texts)]
    return "\n\n".join(blocks) + "\n"


def _format_citation(metadata: PackageMetadata) -> str:
    names = ", ".join(author.name for author in metadata.authors)
    title = f"{metadata.title}. Dataset, version {metadata.version}, {metadata.date.isoformat()}."
    citation = _escape_markdown(f"{names}. {title}" if names else title)
    address = f" <{format_doi_url(metadata.doi)}>" if metadata.doi else ""
    return f"Cite as: {citation}{address}"


def _format_licence(licence: str | None) -> str:
    if not licence:
        return "No licence is stated. Ask the authors before you reuse the data."
    url = get_licence_url(licence)
    return f"Licence: [{licence}]({url})." if url else f"Licence: {licence}."


def _format_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [
        headings,
        ["---"] * len(headings),
        *([_escape_markdown(str(cell)) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escape_markdown(text: str) -> str:
    """Return `text` on one line, with no character that Markdown would read as markup."""
    return _MARKDOWN_CHARACTER.sub(r"\\\g<0>", " ".join(text.split()))
