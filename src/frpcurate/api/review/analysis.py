"""The slow work of a review: auditing, comparing and exporting. A `Worker` runs these functions."""

import io
import zipfile
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from frpcurate.api.audit import AuditResult, audit
from frpcurate.api.certified import load
from frpcurate.api.review.configuration import Configuration
from frpcurate.api.review.items import Item, list_comparison_items, list_finding_items
from frpcurate.api.review.reading import Reading, describe_reading
from frpcurate.api.review.sheets import SheetMap, map_sheets
from frpcurate.comparison.columns import ColumnAlignment
from frpcurate.comparison.pipeline import compare_all_sources
from frpcurate.comparison.source import ComparisonSource
from frpcurate.config.documents import Document, parse_document
from frpcurate.config.rules import Decision, Rules
from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.answers.rule_file import DecisionRecorder, get_selector_key
from frpcurate.curation.certification.directory import load_certified_or_audit
from frpcurate.curation.certification.serialization import serialize_options
from frpcurate.curation.findings.identifiers import hash_values
from frpcurate.curation.loading import LoadedSource, read_table
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.pipeline import Audit, run_audit
from frpcurate.curation.source_checking.library import Paper
from frpcurate.curation.source_checking.result import PaperLocation
from frpcurate.curation.table import Table
from frpcurate.storage.tables import write_csv

type FileSignature = tuple[int, ...]

REPORT_FILE = "report.html"
CERTIFIED_TABLE_FILE = "certified.csv"
CERTIFIED_ARCHIVE_FILE = "certified.zip"
EXPORTED_FILES = (REPORT_FILE, "annotated.xlsx", "cleaned.xlsx", CERTIFIED_TABLE_FILE, CERTIFIED_ARCHIVE_FILE)


def get_file_signature(path: Path | None) -> FileSignature:
    """Return a value that changes when the file at `path` is saved. It is empty if there is no such file."""
    try:
        status = path.stat() if path else None
    except OSError:
        return ()
    return (status.st_mtime_ns, status.st_size, status.st_ino) if status else ()


@dataclass(frozen=True, eq=False)
class Inputs:
    """All that an audit depends on. `signature` is that of the file `source` before it is read."""

    source: Path
    signature: FileSignature
    papers: Path | None
    configuration: Configuration

    @cached_property
    def reading_key(self) -> str:
        """Return a key that changes with the source and its reading. Row indices are valid for one key."""
        return f"{hash_values([self.signature, self.configuration.reading_hash]):x}"

    @cached_property
    def audit_key(self) -> str:
        """Return a key that changes with the decisions too."""
        return f"{hash_values([self.reading_key, self.configuration.rules.text]):x}"

    def load(self) -> LoadedSource:
        """Read the source. The rules are parsed from their text, as `frpcurate audit` would."""
        rules = self.configuration.rules
        parsed_rules = parse_document(rules.text, Rules, rules.name, rules.path)
        loaded = read_table(self.source, parsed_rules, self.configuration.schema)
        return loaded if self.configuration.is_confirmed else replace(loaded, inferred="rules")

    def drop_decisions(self) -> Inputs:
        """Return these inputs without the decisions on cells, rows and pairs."""
        rules = self.configuration.rules
        recorder = DecisionRecorder(rules)
        for index in range(len(rules.value.decisions)):
            recorder.remove_at(index)
        value = rules.value.model_copy(update={"decisions": ()})
        bare_rules = Document(value, recorder.dump(), rules.name, rules.path)
        pairs = self.configuration.pairs
        bare_pairs = replace(pairs, value=pairs.value.model_copy(update={"pairs": ()}))
        return replace(self, configuration=replace(self.configuration, rules=bare_rules, pairs=bare_pairs))


@dataclass(frozen=True, eq=False)
class Analysis:
    """The `audit` of one state of the inputs, in the form that the review shows."""

    reading_key: str
    decisions: tuple[Decision, ...]
    audit: Audit
    reading: Reading
    sheets: dict[str, SheetMap]
    items: list[Item]
    rows_by_selector: dict[Hashable, list[int]]
    """The rows that each correction or exclusion among `decisions` changed."""
    paper_locations: dict[tuple[int, str | None], PaperLocation]

    @cached_property
    def study_count(self) -> int:
        """Return the number of distinct studies."""
        return int(self.audit.table.frame["study"].nunique())

    @cached_property
    def study_numbers(self) -> list[int]:
        """Return, for each row, the number of its run of rows with one study."""
        studies = self.audit.table.frame["study"].fillna("")
        numbers: list[int] = (studies != studies.shift(fill_value="")).cumsum().tolist()
        return numbers

    @cached_property
    def is_excluded_by_rule(self) -> list[bool]:
        """Return whether each row is excluded by something other than a decision."""
        is_excluded: list[bool] = self.audit.rows["excluded"].notna().tolist()
        for decision in self.decisions:
            for row in self.rows_by_selector.get((get_selector_key(decision), None), ()):
                is_excluded[row] = False
        return is_excluded


@dataclass(frozen=True, eq=False)
class ComparisonAnalysis:
    """The comparison with the source `name`, whose `table` shares `shared_count` specimens with ours."""

    name: str
    table: Table
    alignments: tuple[ColumnAlignment, ...]
    shared_count: int
    items: list[Item]


_latest_results: dict[tuple[Path, Path | None, str], AuditResult] = {}


def _run_audit(inputs: Inputs) -> tuple[LoadedSource, AuditResult]:
    loaded = inputs.load()
    completed_audit = run_audit(loaded, serialize_options(ReadOptions()), inputs.papers)
    result = AuditResult(completed_audit, False, loaded, ())
    _latest_results.clear()
    _latest_results[inputs.source, inputs.papers, inputs.audit_key] = result
    return loaded, result


def _get_audit(inputs: Inputs) -> AuditResult:
    """Return the audit of `inputs`, which is run unless it is the latest one."""
    return _latest_results.get((inputs.source, inputs.papers, inputs.audit_key)) or _run_audit(inputs)[1]


def analyze(inputs: Inputs) -> Analysis:
    """Audit `inputs`, or raise a `FrpcurateError`."""
    loaded, result = _run_audit(inputs)
    completed_audit = result.audit
    rows_by_selector: dict[Hashable, list[int]] = {}
    for decision, rows in loaded.reconciled.applied_decisions:
        rows_by_selector[get_selector_key(decision), decision.column] = rows.tolist()
    paper_locations = {}
    if (check := completed_audit.source_check) and check.details:
        # A crop needs only the file, and not its extracted pages.
        for cell, (paper, location) in check.details.locations.items():
            paper_locations[cell] = (Paper(paper.name, paper.path, paper.sha256), location)
        completed_audit = replace(completed_audit, source_check=replace(check, details=None))
    return Analysis(
        reading_key=inputs.reading_key,
        decisions=loaded.rules.value.decisions,
        audit=completed_audit,
        reading=describe_reading(loaded, completed_audit),
        sheets=map_sheets(loaded),
        items=list_finding_items(completed_audit, loaded.rules),
        rows_by_selector=rows_by_selector,
        paper_locations=paper_locations,
    )


def list_undecided_items(inputs: Inputs) -> list[Item]:
    """Return the findings that `inputs` would have without their decisions. Progress is counted on these."""
    loaded = inputs.drop_decisions().load()
    return list_finding_items(run_audit(loaded, None, inputs.papers), loaded.rules)


def create_comparison_source(inputs: Inputs) -> ComparisonSource:
    """Return the audit of `inputs` as our side of a comparison."""
    return ComparisonSource.from_data(_get_audit(inputs).audit)


def compare_against(inputs: Inputs, path: Path, signature: FileSignature) -> ComparisonAnalysis:
    """Compare the audit of `inputs` with the file or audit directory at `path`, which has `signature`."""
    sources = [create_comparison_source(inputs), _load_other_source(path, signature)]
    pair = compare_all_sources(sources, inputs.configuration.pairs.value).pairs[0]
    return ComparisonAnalysis(
        pair.b.name, pair.b.table, tuple(pair.linkage.columns), pair.shared_count, list_comparison_items(pair)
    )


@lru_cache(maxsize=1)
def _load_other_source(path: Path, signature: FileSignature) -> ComparisonSource:
    return ComparisonSource.from_data(load_certified_or_audit(path) if path.is_dir() else audit(path).audit)


def export_file(inputs: Inputs, name: str) -> bytes:
    """Return the content of `name`, one of `EXPORTED_FILES`, for the audit of `inputs`."""
    result = _get_audit(inputs)
    if name not in (REPORT_FILE, "annotated.xlsx") and not result.audit.is_certifiable():
        raise FrpcurateError(f"There is no {name}, because the data is not certified.")
    with TemporaryDirectory() as temporary_directory:
        directory = result.save(Path(temporary_directory, "audit"), annotate=name.endswith(".xlsx"))
        if name == CERTIFIED_ARCHIVE_FILE:
            return _create_archive(directory)
        if name == CERTIFIED_TABLE_FILE:
            write_csv(load(directory).table, directory / name)
        return (directory / name).read_bytes()


def _create_archive(directory: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(directory.iterdir()):
            archive.write(path, path.name)
    return content.getvalue()
