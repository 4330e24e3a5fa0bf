"""Withholding the parts of a rule file that quote the values of excluded rows.

A withheld value is replaced by `WITHHELD`. That is no valid expression and matches no cell, so an audit
with the redacted file fails at that line, and cannot certify the excluded rows by accident.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from frpcurate.config.documents import parse_document
from frpcurate.config.rules import Rules
from frpcurate.curation.certification.redaction.excluded_rows import ExcludedRows
from frpcurate.curation.certification.redaction.masking import WITHHELD
from frpcurate.curation.certification.redaction.selection import (
    MemberListMasker,
    changes_only_excluded_rows_by_value,
    find_withheld_keys,
    quotes_excluded_value,
)

_COMMENT = re.compile(r"#.*")

type Edit = tuple[int, int, str]
"""The start and end index of a span of text, and its replacement."""


def redact_rule_file(excluded_rows: ExcludedRows) -> str:
    """Return the rule file of `excluded_rows.audit` without the values of those rows, layout unchanged."""
    text = excluded_rows.audit.rules_text
    document = parse_document(text, Rules, "rules.yaml")
    sections = _get_children(document.root)
    withheld_nodes: list[Node] = []
    reason_nodes: set[Node] = set()
    for index, decision in enumerate(document.value.decisions):
        nodes = _get_children(sections["decisions"].value[index])
        if decision.why:
            reason_nodes.add(nodes["why"])
        withheld_keys = list(find_withheld_keys(decision, excluded_rows))
        if withheld_keys:
            # A finding's id is a hash of the selector, whose values could be recovered by trial.
            withheld_keys.append("finding")
        withheld_nodes += [nodes[key] for key in withheld_keys if key in nodes]
    for index, rule in enumerate(document.value.reconcile):
        nodes = _get_children(sections["reconcile"].value[index])
        reason_nodes.add(nodes["why"])
        if rule.exclude and quotes_excluded_value(rule.when, excluded_rows):
            withheld_nodes.append(nodes["when"])
        elif rule.set and changes_only_excluded_rows_by_value(rule, excluded_rows):
            withheld_nodes += [nodes["when"], nodes["why"], *_get_children(nodes["set"]).values()]

    scalars = list(_iterate_scalars(document.root))
    # A YAML alias shares its node, which stays if anything else uses it.
    use_counts = Counter(scalars)
    replaced_nodes = {
        node for node, count in Counter(withheld_nodes).items() if count == use_counts[node] and node.value
    }
    edits = [_replace_scalar(text, node, WITHHELD) for node in replaced_nodes]
    edits += [_mask_reason(text, node, excluded_rows) for node in reason_nodes - replaced_nodes]
    if any(table.members for table in document.value.table):
        edits += _mask_member_lists(text, sections["table"], MemberListMasker(excluded_rows))
    edits += _mask_comments(text, scalars, excluded_rows)
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def _get_children(mapping: Node) -> dict[str, Node]:
    return {key.value: value for key, value in mapping.value}


def _iterate_scalars(node: Node) -> Iterator[Node]:
    """Yield every scalar under `node`, once for each use."""
    if isinstance(node, ScalarNode):
        yield node
        return
    children = [item for pair in node.value for item in pair] if isinstance(node, MappingNode) else node.value
    for child in children:
        yield from _iterate_scalars(child)


def _replace_scalar(text: str, node: Node, replacement: str) -> Edit:
    start = node.start_mark.index
    # A block scalar's span includes its final line breaks, which must stay.
    end = start + len(text[start : node.end_mark.index].rstrip())
    anchor = f"&{node.anchor} " if node.anchor else ""
    return start, end, anchor + replacement


def _mask_reason(text: str, node: Node, excluded_rows: ExcludedRows) -> Edit:
    start = node.start_mark.index
    end = node.end_mark.index
    return start, end, excluded_rows.get_private_values().mask_reason(text[start:end])


def _mask_member_lists(text: str, table_node: Node, masker: MemberListMasker) -> Iterator[Edit]:
    entry_nodes = [table_node] if isinstance(table_node, MappingNode) else table_node.value
    for table in map(_get_children, entry_nodes):
        for studies_node in table["members"].value if "members" in table else ():
            for study, node in _get_children(studies_node).items():
                masked = masker.mask_members(study, node.value)
                if masked != node.value:
                    yield _replace_scalar(text, node, json.dumps(masked, ensure_ascii=False))


def _mask_comments(text: str, scalars: Sequence[Node], excluded_rows: ExcludedRows) -> Iterator[Edit]:
    """Yield an edit for each comment in `text`, which is where `#` occurs between `scalars`."""
    spans = sorted({(node.start_mark.index, node.end_mark.index) for node in scalars if node.value})
    gap_start = 0
    for scalar_start, scalar_end in [*spans, (len(text), len(text))]:
        for comment in _COMMENT.finditer(text, gap_start, scalar_start):
            yield comment.start(), comment.end(), excluded_rows.mask_text(comment[0])
        gap_start = scalar_end
