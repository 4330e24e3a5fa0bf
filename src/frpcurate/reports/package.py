"""The pages of a data package and of its verification."""

import pandas as pd

from frpcurate.curation.certification.certified import CertifiedData
from frpcurate.publishing.package import Package
from frpcurate.publishing.readme import FILE_DESCRIPTIONS
from frpcurate.publishing.verifying import VerificationCheck
from frpcurate.reports.audit import build_audit_summary
from frpcurate.reports.page import (
    Page,
    Section,
    render_bullet_list,
    render_details,
    render_html_table,
    render_paragraph,
    render_status_banner,
)


def build_package_page(package: Package) -> Page:
    """Return the report of `package`: its audit, checklist, methods, dictionary, references and files."""
    dictionary = package.dictionary[["column", "meaning", "unit", "role", "levels", "possible", "missing"]]
    references = package.bibliography.to_frame().dropna(axis=1, how="all")
    reference_blocks = (
        [render_details("Studies and citation keys", render_html_table(references))]
        if len(references)
        else []
    )
    files = [f"`{name}`: {description}" for name, description in FILE_DESCRIPTIONS.items()]
    sections = [
        build_audit_summary(package.data),
        Section("Reporting checklist", [render_html_table(package.checklist)]),
        Section("Methods", [render_paragraph(package.methods)]),
        Section("Data dictionary", [render_html_table(dictionary)]),
        Section("Completeness", [*map(render_paragraph, package.describe_completeness()), *reference_blocks]),
        Section("Files", [render_bullet_list(files)]),
    ]
    metadata = package.metadata
    details = [
        f"Data package, version {metadata.version} of {metadata.date.isoformat()}",
        ", ".join(author.name for author in metadata.authors),
        metadata.licence,
        metadata.doi,
    ]
    return Page(metadata.title, sections, " \u00b7 ".join(filter(None, details)), package.data.synthetic)


def build_verification_page(name: str, data: CertifiedData | None, checks: list[VerificationCheck]) -> Page:
    """Return the report of the `checks` on the directory `name`. `data` is None if it cannot be loaded."""
    if all(check.passed for check in checks):
        banner = render_status_banner("Intact.", "Every check passed.", "good")
    else:
        banner = render_status_banner(
            "Not intact.",
            "Do not rely on this directory. Get a fresh copy, or audit its source again.",
            "bad",
        )
    sections = [
        Section(
            "Verdict", [banner, render_html_table(pd.DataFrame([check.to_record() for check in checks]))]
        ),
        *([build_audit_summary(data)] if data else []),
    ]
    return Page(f"Verification of {name}", sections, synthetic=bool(data and data.synthetic))
