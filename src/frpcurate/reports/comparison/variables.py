"""Render the columns of two sources: their agreement, alignment and codes."""

import pandas as pd
from markupsafe import Markup

from frpcurate.comparison.codes import Codebook
from frpcurate.comparison.pair import PairComparison
from frpcurate.comparison.relations import ColumnRelation
from frpcurate.reports.page import (
    Section,
    render_bullet_list,
    render_code_block,
    render_details,
    render_heading,
    render_html_table,
    render_paragraph,
)

# The display labels of the columns of columns.csv.
AGREEMENT_LABELS = {
    "a_column": "Variable",
    "compared": "Specimens",
    "agree": "In agreement",
    "median_difference": "Median difference",
    "largest_difference": "Maximum difference",
    "over_5_percent": "Differing by over 5%",
    "log_sd": "SD of log difference",
}
ALIGNMENT_LABELS = {
    "a_column": "Column in A",
    "b_column": "Column in B",
    "factor": "Factor (A / B)",
    "basis": "Aligned by",
}


def _select_aligned_columns(pair: PairComparison, labels: dict[str, str]) -> pd.DataFrame:
    """Return the aligned rows of `pair.columns`, with the columns that `labels` selects and renames."""
    aligned = pair.columns.dropna(subset=["a_column", "b_column"])
    return aligned[list(labels)].rename(columns=labels)


def build_agreement_section(pair: PairComparison) -> Section:
    """Build the section on the agreement of `pair` by variable."""
    frame = _select_aligned_columns(pair, AGREEMENT_LABELS)
    formats = {
        "Median difference": ".1%",
        "Maximum difference": ".0%",
        "Differing by over 5%": ".0%",
        "SD of log difference": ".3f",
    }
    note = (
        "For the shared specimens. Two values agree if they are equal to the reported precision, and within "
        "5%. Differences are relative to the larger value. SD is the standard deviation."
    )
    return Section("Agreement by variable", [render_html_table(frame, note=note, formats=formats)])


def _render_codebook(codebook: Codebook) -> list[Markup]:
    """Render the codes of `codebook` and its rule-file entry."""
    other_side = "B" if codebook.side == "A" else "A"
    frame = pd.DataFrame(
        [(entry.code, entry.meaning, entry.specimen_count, entry.purity) for entry in codebook.codes],
        columns=["Code", "Meaning", "Specimens", "Purity"],
    )
    note = (
        f"Inferred from {other_side}'s {codebook.reference_header}. "
        "Purity is the fraction of a code's specimens that agree."
    )
    if codebook.unmatched_codes:
        note += f" No shared specimen has the code {', '.join(codebook.unmatched_codes)}."
    return [
        render_heading(f"The codes in {codebook.side}'s {codebook.header}"),
        render_html_table(frame, note=note, formats={"Purity": ".0%"}),
        render_paragraph(
            f"To use these codes, add this under `columns:` in the rule file of {codebook.side}:"
        ),
        render_code_block(codebook.rule),
    ]


def _describe_relation(pair: PairComparison, relation: ColumnRelation) -> str:
    """Describe `relation` in the headers of the sources of `pair`."""
    sides = [("A", pair.a), ("B", pair.b)]
    (column_side, column_source), (operand_side, operand_source) = (
        sides if relation.is_column_in_a else sides[::-1]
    )
    factors = [f"`{operand_source.headers[name]}`" for name in relation.numerator]
    if relation.factor != 1:
        factors.append(f"{relation.factor:g}")
    divisors = [f"`{operand_source.headers[name]}`" for name in relation.denominator]
    formula = " / ".join([" \N{MULTIPLICATION SIGN} ".join(factors), *divisors])
    return f"{column_side}'s `{column_source.headers[relation.column]}` is {operand_side}'s {formula}."


def build_columns_section(pair: PairComparison) -> Section:
    """Build the section on the aligned columns, the unaligned columns and the codes of `pair`."""
    has_offset = any(alignment.offset for alignment in pair.linkage.columns)
    aligned = _select_aligned_columns(pair, ALIGNMENT_LABELS | ({"offset": "Offset"} if has_offset else {}))
    if aligned.empty:
        blocks = [render_paragraph("No column of A has a counterpart in B.")]
    else:
        note = "The factor converts B to A, in the units that columns.csv gives."
        blocks = [render_html_table(aligned, formats={"Factor (A / B)": ".6g"}, note=note)]
    if pair.linkage.relations:
        blocks.append(render_paragraph("These relations also helped to match the rows:"))
        blocks.append(
            render_bullet_list(_describe_relation(pair, relation) for relation in pair.linkage.relations)
        )
    for side, header_column in (("A", "a_column"), ("B", "b_column")):
        headers = pair.columns.loc[pair.columns.basis == f"only in {side}", header_column]
        if len(headers):
            header_list = ", ".join(f"`{header}`" for header in headers)
            blocks.append(render_details(f"Only in {side}: {len(headers)}", render_paragraph(header_list)))
    for codebook in pair.codebooks:
        blocks += _render_codebook(codebook)
    return Section("Columns and codes" if pair.codebooks else "Columns", blocks)
