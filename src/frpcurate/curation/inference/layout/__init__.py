"""Infer where the tables of a sheet are, the roles of their columns, and the study of each row."""

lazy from frpcurate.curation.inference.layout.citations import (
    CitationPlacement,
    StudyAssignment,
    read_heading_studies,
    read_label_studies,
    read_sheet_name_studies,
    read_studies,
    read_title_studies,
)
lazy from frpcurate.curation.inference.layout.headers import ColumnHeader, read_headers
lazy from frpcurate.curation.inference.layout.inferred_studies import infer_block_starts, infer_study_key
lazy from frpcurate.curation.inference.layout.orientation import find_oriented_layouts
lazy from frpcurate.curation.inference.layout.roles import ColumnRoles, RoleGuess, find_roles
lazy from frpcurate.curation.inference.layout.rows import SkipReason
lazy from frpcurate.curation.inference.layout.table import TableLayout
lazy from frpcurate.curation.inference.layout.totals import find_summary_rows
lazy from frpcurate.curation.inference.layout.workbook import select_specimen_tables

__all__ = [
    "CitationPlacement",
    "ColumnHeader",
    "ColumnRoles",
    "RoleGuess",
    "SkipReason",
    "StudyAssignment",
    "TableLayout",
    "find_oriented_layouts",
    "find_roles",
    "find_summary_rows",
    "infer_block_starts",
    "infer_study_key",
    "read_headers",
    "read_heading_studies",
    "read_label_studies",
    "read_sheet_name_studies",
    "read_studies",
    "read_title_studies",
    "select_specimen_tables",
]
