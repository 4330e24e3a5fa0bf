"""The sections of drafted rules that locate each table, and give each row its study and label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from frpcurate.config.rules import KeyRule, ReferencesRule, StudyRule, TableRule
from frpcurate.config.yaml_writer import Comments
from frpcurate.core.arrays import BoolArray, ObjectArray
from frpcurate.curation.inference.drafting.extent_rules import draft_extent
from frpcurate.curation.inference.drafting.member_rules import StudyBlocks, draft_members
from frpcurate.curation.inference.drafting.naming import ColumnNames
from frpcurate.curation.inference.drafting.reference_rules import find_reference_columns
from frpcurate.curation.inference.drafting.tables import SheetTable
from frpcurate.curation.inference.layout import (
    CitationPlacement,
    TableLayout,
    infer_block_starts,
    infer_study_key,
)
from frpcurate.curation.inference.layout.keywords import DOI
from frpcurate.curation.reconciliation.studies import INFERRED_STUDY_PREFIX
from frpcurate.curation.reconciliation.values import join_text_columns

# With more inferred blocks than this, the draft gives the key columns of a study and lists no block.
MAX_BLOCK_COUNT = 2_000
_MEMBERS_EVIDENCE = "each study's specimens, so that sorting or deleting rows cannot change a study"
_EVIDENCE_BY_PLACEMENT: dict[CitationPlacement | None, str] = {
    CitationPlacement.WITHIN: "Check these guesses: each block ends where the values change most",
    CitationPlacement.FIRST_ROW: _MEMBERS_EVIDENCE,
    CitationPlacement.OWN_ROW: _MEMBERS_EVIDENCE,
}
_FILL_BY_PLACEMENT = {CitationPlacement.FIRST_ROW: "down", CitationPlacement.OWN_ROW: "heading"}

type References = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class _StudyPlan:
    """How rows get their study: by one `fill` for all sheets, by `blocks`, or by equal `key_columns`."""

    fill: str | None
    blocks: Mapping[SheetTable, StudyBlocks]
    is_inferred: bool = False
    key_columns: tuple[str, ...] = ()


def draft_table_sections(
    tables: list[SheetTable], names: ColumnNames, target_name: str, comments: Comments
) -> dict[str, object]:
    """Return the sections `table`, `study`, `specimen` and `references`, with evidence in `comments`."""
    inputs = {column: name for column, name in names.items() if column.is_measurement and name != target_name}
    if any(table.studies for table in tables):
        plan = _plan_cited_studies(tables)
    else:
        plan = _plan_inferred_studies(tables, inputs or names)
    references = [_list_references(table, names) for table in tables]
    defaults = {name: next((each[name] for each in references if each[name]), ()) for name in references[0]}
    table_rules = []
    for index, table in enumerate(tables):
        overrides = {name: texts for name, texts in references[index].items() if texts != defaults[name]}
        previous_end = _find_previous_end(table.layout, [other.layout for other in tables[:index]])
        table_comments = Comments()
        table_rules.append(_draft_table_rule(table, overrides, plan, previous_end, table_comments))
        comments.update(table_comments, ("table", index))

    sections: dict[str, object] = {"table": table_rules}
    study_rule, study_notes = _draft_study_rule(tables, defaults["study"], plan)
    if study_rule.model_fields_set:
        sections["study"] = study_rule
    comments.add_above(("study",) if "study" in sections else ("columns",), "", *study_notes)
    if label := next((table.roles.specimen for table in tables if table.roles.specimen), None):
        sections["specimen"] = KeyRule.model_validate({"from": defaults["specimen"]})
        comments.inline["specimen",] = label.evidence
    else:
        comments.add_above(
            ("columns",),
            "No column seems to hold the specimens' labels. If one does: specimen: {from: HEADER}",
        )
    if reference_fields := _draft_reference_fields(tables):
        sections["references"] = ReferencesRule.model_validate(reference_fields)
        comments.inline["references",] = "the full reference of each study, kept for publishing"
    return sections


def _draft_reference_fields(tables: Sequence[SheetTable]) -> dict[str, object]:
    """Return the fields of the `references` section: the bibliography, or else the columns of `tables`."""
    if tables[0].bibliography_sheet:
        return {"sheet": tables[0].bibliography_sheet}
    headers = [
        table.get_reference(column)
        for table in tables
        if table.studies
        for column in find_reference_columns(table.layout, table.roles, table.studies)
    ]
    return {"from": list(dict.fromkeys(headers))} if headers else {}


def _find_previous_end(layout: TableLayout, earlier_layouts: Sequence[TableLayout]) -> int:
    """Return the row at which the last of `earlier_layouts` that lies above `layout` ends, or else 0."""
    return max(
        (
            other.span.stop
            for other in earlier_layouts
            if other.grid is layout.grid and not layout.is_side_by_side
        ),
        default=0,
    )


def _list_references(table: SheetTable, names: ColumnNames) -> References:
    """Return, by column name, the references to its columns in `table`. An absent column has none."""
    guesses = {"study": table.roles.study, "specimen": table.roles.specimen}
    indices = {key: guess.columns if guess else () for key, guess in guesses.items()}
    for column, name in names.items():
        indices[name] = (column.indices[table],) if table in column.indices else ()
    return {name: tuple(map(table.get_reference, columns)) for name, columns in indices.items()}


def _draft_table_rule(
    table: SheetTable, overrides: References, plan: _StudyPlan, previous_end: int, comments: Comments
) -> TableRule:
    """Return the rule for `table`. `overrides` are the references that differ from those of other sheets."""
    layout = table.layout
    studies = table.studies
    fields: dict[str, object] = {"sheet": layout.grid.sheet} if layout.grid.sheet else {}
    if layout.grid.is_transposed:
        fields["transposed"] = True
        comments.inline["transposed",] = "each column is a specimen, and each row a quantity"
    # The reconciler recognizes a heading of one cell for itself, wherever it moves to.
    has_headings = plan.fill == "heading" and studies and not studies.irregular.any()
    fields |= draft_extent(
        layout, studies.headings if has_headings and studies else (), previous_end, comments
    )
    if overrides:
        fields["from"] = overrides
        comments.inline["from",] = "the headers that differ in this table"
    placement = studies.placement if studies else None
    if studies and placement in (CitationPlacement.SHEET_NAME, CitationPlacement.TITLE):
        fields["study"] = studies.citations[0]
        comments.inline["study",] = f"it is cited {placement}"
    elif placement is CitationPlacement.IN_LABEL:
        fields["study_in_label"] = True
    elif table in plan.blocks:
        fields |= draft_members(table, plan.blocks[table])
        if plan.is_inferred:
            evidence = "Check these guesses: inferred from the values"
        else:
            evidence = _EVIDENCE_BY_PLACEMENT.get(
                placement, "Check these guesses: some rows have no citation"
            )
        comments.inline["members" if "members" in fields else "studies",] = evidence
    return TableRule.model_validate(fields)


def _plan_cited_studies(tables: list[SheetTable]) -> _StudyPlan:
    """Return the plan for `tables`, of which at least one cites its studies."""
    fills = {_FILL_BY_PLACEMENT.get(table.studies.placement) if table.studies else None for table in tables}
    fill = next(iter(fills)) if len(fills) == 1 else None
    blocks = {}
    for table in tables:
        if not table.studies:
            continue
        placement = table.studies.placement
        is_derivable = placement is not CitationPlacement.WITHIN and _FILL_BY_PLACEMENT.get(placement) == fill
        is_irregular = table.studies.irregular | (not is_derivable)
        # A row whose study depends on its position is listed, so that an edit cannot change its study.
        if placement is not CitationPlacement.EACH_ROW or is_irregular.any():
            blocks[table] = StudyBlocks(_complete_citations(table, is_irregular, fill), is_irregular)
    return _StudyPlan(fill, blocks)


def _complete_citations(table: SheetTable, is_irregular: BoolArray, fill: str | None) -> ObjectArray:
    """Return the study of each row of `table`. With `fill` down, a lone author takes the year above."""
    assert table.studies
    citations = table.studies.citations
    columns = table.roles.study.columns if table.roles.study else ()
    if fill != "down" or len(columns) <= 1:
        return citations
    grid = table.layout.grid
    parts = [
        grid.get_text_series(grid.unmerged_codes[table.layout.rows, column]).ffill() for column in columns
    ]
    return np.where(is_irregular, citations, join_text_columns(parts).fillna("").to_numpy(object))


def _plan_inferred_studies(tables: list[SheetTable], inputs: ColumnNames) -> _StudyPlan:
    """Return the plan for `tables` that cite no study, from the values of their `inputs`."""
    names_by_index = {
        table: {column.indices[table]: name for column, name in inputs.items() if table in column.indices}
        for table in tables
    }
    block_starts = {
        table: starts
        for table in tables
        if (starts := infer_block_starts(table.layout, list(names_by_index[table]))) is not None
    }
    if len(block_starts) < len(tables) or sum(map(len, block_starts.values())) > MAX_BLOCK_COUNT:
        names = names_by_index[tables[0]]
        key_indices = infer_study_key(tables[0].layout, list(names)) or names
        return _StudyPlan(
            None, {}, is_inferred=True, key_columns=tuple(names[index] for index in key_indices)
        )
    blocks = {}
    block_count = 0
    for table, starts in block_starts.items():
        study_numbers = range(block_count + 1, block_count + len(starts) + 1)
        studies = np.array([f"{INFERRED_STUDY_PREFIX}{number}" for number in study_numbers], dtype=object)
        citations = studies.repeat(np.diff(np.r_[starts, len(table.layout.rows)]))
        blocks[table] = StudyBlocks(citations, np.ones(len(citations), dtype=bool))
        block_count += len(starts)
    return _StudyPlan(None, blocks, is_inferred=True)


def _draft_study_rule(
    tables: Sequence[SheetTable], references: tuple[str, ...], plan: _StudyPlan
) -> tuple[StudyRule, list[str]]:
    """Return the `study` section, which reads the columns in `references`, and the comment lines above it."""
    if plan.is_inferred:
        warning = "No column seems to name the study, so groups of similar specimens are inferred instead."
        remedy = "If a column does name it: study: {from: HEADER}"
        if not plan.key_columns:
            return StudyRule(), [warning, f"{remedy}, and delete `members`"]
        explanation = "Rows that agree in the columns under `same` are taken as one study."
        return StudyRule(same=plan.key_columns), [warning, remedy, explanation]
    table = next(table for table in tables if table.studies)
    assert table.studies
    assert table.roles.study
    fields: dict[str, object] = {
        key: value for key, value in (("from", references), ("fill", plan.fill)) if value
    }
    evidence = f"The study: {table.roles.study.evidence}. It is cited {table.studies.placement}."
    if aliases := _find_doi_aliases(tables):
        fields["aliases"] = aliases
    return StudyRule.model_validate(fields), [evidence]


def _find_doi_aliases(tables: Sequence[SheetTable]) -> dict[str, str]:
    """Map each other spelling of a DOI among the studies of `tables`, such as its URL, to the first one."""
    first_spellings: dict[str, str] = {}
    aliases = {}
    for table in tables:
        for study in dict.fromkeys(table.studies.citations if table.studies else ()):
            dois = DOI.findall(study)
            if len(dois) == 1:
                first_spelling = first_spellings.setdefault(dois[0].casefold().rstrip(".,;"), study)
                if first_spelling != study:
                    aliases[study] = first_spelling
    return aliases
