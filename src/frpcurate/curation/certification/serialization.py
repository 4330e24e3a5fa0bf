"""The stored keys of each record in `audit.json` and `certificate.json`.

The keys are part of the file format, so they are spelled out here and do not follow the attribute names.
"""

from collections.abc import Mapping
from typing import Any

from frpcurate.curation.findings.groups import CheckSummary
from frpcurate.curation.options import ReadOptions
from frpcurate.curation.pipeline import Provenance
from frpcurate.curation.reconciliation.replicates import ReplicateStatistics
from frpcurate.curation.reconciliation.unread import UnreadRegion
from frpcurate.curation.table import ColumnOrigin

type Record = Mapping[str, Any]


def serialize_provenance(provenance: Provenance) -> dict[str, Any]:
    """Return the stored form of `provenance`."""
    return {
        "name": provenance.name,
        "file": provenance.file,
        "sha256": provenance.sha256,
        "citation": provenance.citation,
        "synthetic": provenance.synthetic,
        "options": dict(provenance.options),
    }


def deserialize_provenance(record: Record) -> Provenance:
    """Return the provenance that `record` stores."""
    return Provenance(
        name=record["name"],
        file=record["file"],
        sha256=record["sha256"],
        citation=record["citation"],
        synthetic=record["synthetic"],
        options=record["options"],
    )


def serialize_options(options: ReadOptions) -> dict[str, object]:
    """Return the stored form of `options`, which holds only those that the user set."""
    record = {
        "sheets": options.sheets,
        "study": options.study,
        "specimen": options.specimen,
        "target": options.target,
        "decimal": options.decimal,
        "encoding": options.encoding,
    }
    return {key: value for key, value in record.items() if value}


def deserialize_options(record: Record) -> ReadOptions:
    """Return the options that `record` stores."""
    return ReadOptions(
        sheets=tuple(record.get("sheets", ())),
        study=record.get("study"),
        specimen=record.get("specimen"),
        target=record.get("target"),
        decimal=record.get("decimal"),
        encoding=record.get("encoding"),
    )


def serialize_origin(origin: ColumnOrigin) -> dict[str, Any]:
    """Return the stored form of a column's `origin`."""
    return {
        "header": origin.header,
        "letters": dict(origin.letters),
        "unit": origin.unit,
        "typed_unit": origin.source_unit,
        "formula": origin.formula,
    }


def deserialize_origin(record: Record) -> ColumnOrigin:
    """Return the column origin that `record` stores."""
    return ColumnOrigin(
        header=record["header"],
        letters=frozendict(record["letters"]),
        unit=record["unit"],
        source_unit=record["typed_unit"],
        formula=record["formula"],
    )


def serialize_check_summary(summary: CheckSummary) -> dict[str, Any]:
    """Return the stored form of a check's `summary`."""
    return {
        "check": summary.check,
        "description": summary.description,
        "passed": summary.passed,
        "failed": summary.failed,
        "not_assessable": summary.not_assessable,
    }


def deserialize_check_summary(record: Record) -> CheckSummary:
    """Return the check summary that `record` stores."""
    return CheckSummary(
        check=record["check"],
        description=record["description"],
        passed=record["passed"],
        failed=record["failed"],
        not_assessable=record["not_assessable"],
    )


def serialize_unread_region(region: UnreadRegion) -> dict[str, Any]:
    """Return the stored form of `region`, without its text, which must not reach a model or a package."""
    return {
        "sheet": region.sheet,
        "ranges": region.ranges,
        "cell_count": region.cell_count,
        "reason": region.reason,
    }


def deserialize_unread_region(record: Record) -> UnreadRegion:
    """Return the region of unread cells that `record` stores."""
    return UnreadRegion(
        sheet=record["sheet"],
        ranges=record["ranges"],
        cell_count=record["cell_count"],
        reason=record["reason"],
        first_text="",
    )


def serialize_replicate_statistics(statistics: ReplicateStatistics | None) -> dict[str, Any] | None:
    """Return the stored form of the replicate `statistics`, or None if there are none."""
    if statistics is None:
        return None
    return {
        "tests": statistics.test_count,
        "distinct": statistics.distinct_count,
        "sd": statistics.sd,
        "log_sd": statistics.log_sd,
    }


def deserialize_replicate_statistics(record: Record | None) -> ReplicateStatistics | None:
    """Return the replicate statistics that `record` stores, or None if there are none."""
    if record is None:
        return None
    return ReplicateStatistics(
        test_count=record["tests"],
        distinct_count=record["distinct"],
        sd=record["sd"],
        log_sd=record["log_sd"],
    )
