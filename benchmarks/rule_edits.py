"""Draft rules for generated workbooks, edit the workbooks as a curator would, and audit them again.

Usage: python -m benchmarks.rule_edits [TRIALS_PER_LAYOUT_AND_EDIT]
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

import frpcurate as fc
from benchmarks.edited_workbook import COLUMN_EDITS, LAYOUTS, ROW_EDITS, Edit, Workbook

DEFAULT_TRIAL_COUNT = 5
EDITS = (*ROW_EDITS, *COLUMN_EDITS)


class Outcome(StrEnum):
    CORRECT = "true table"
    REJECTED = "error names a line"
    REJECTED_WITHOUT_LINE = "other error"
    WRONG = "wrong table"


def write_draft(workbook: Workbook, directory: Path) -> dict[str, str]:
    """Write the draft for `workbook` into `directory`, and return the table column of each quantity."""
    audit = fc.audit(workbook.save(directory / "joints.xlsx"))
    (directory / "rules.yaml").write_text(audit.rules, encoding="utf-8")
    (directory / "schema.yaml").write_text(audit.audit.schema_text, encoding="utf-8")
    return {
        quantity: name
        for quantity in workbook.get_quantities()
        for name in audit.table.select_dtypes("float")
        if _has_values(audit.table[name], workbook.get_values(quantity))
    }


def _has_values(column: pd.Series, expected: list[float]) -> bool:
    return len(column) == len(expected) and bool(np.allclose(column, expected, rtol=1e-6))


def audit_workbook(workbook: Workbook, directory: Path, names: dict[str, str]) -> Outcome:
    """Audit `workbook` with the draft in `directory`. `names` gives each quantity's table column."""
    try:
        audit = fc.audit(workbook.save(directory / "joints.xlsx"), rules=directory / "rules.yaml")
    except fc.FrpcurateError as error:
        return _classify_error(str(error))
    if not audit.passed:
        return _classify_error(" ".join(audit.findings.query("severity == 'error'").message))
    table = audit.certify().table
    is_correct = (
        table["study"].tolist() == workbook.get_values("study")
        and all(_has_values(table[names[name]], workbook.get_values(name)) for name in names)
        and all(header in table for header in workbook.added_headers)
    )
    return Outcome.CORRECT if is_correct else Outcome.WRONG


def _classify_error(message: str) -> Outcome:
    return Outcome.REJECTED if re.search(r"\bline \d+", message) else Outcome.REJECTED_WITHOUT_LINE


def run_trials(
    layout: str, scripts: Sequence[Sequence[Edit]], directory: Path, seed: int
) -> Iterator[Outcome]:
    """Yield the outcome of each sequence of edits in `scripts`, applied to a new workbook in `layout`."""
    original = Workbook.generate(layout, seed)
    names = write_draft(original, directory)
    if len(names) < len(original.get_quantities()):
        raise RuntimeError(f"The draft for layout {layout!r}, seed {seed}, lacks a quantity.")
    for index, script in enumerate(scripts):
        workbook = Workbook.generate(layout, seed)
        random = Random(f"{layout} {seed} {index}")
        for edit in script:
            edit(workbook, random)
        yield audit_workbook(workbook, directory, names)


def main(trial_count: int) -> None:
    """Print how many edits of each kind gave each outcome, over `trial_count` workbooks of each layout."""
    counts: dict[str, Counter[Outcome]] = {}
    with tempfile.TemporaryDirectory() as directory:
        for seed in range(trial_count):
            for layout in LAYOUTS:
                random = Random(f"{layout} {seed}")
                scripts = {edit.__name__: [edit] for edit in EDITS}
                scripts |= {f"three edits {index}": random.choices(EDITS, k=3) for index in range(4)}
                unchanged, *outcomes = run_trials(layout, [[], *scripts.values()], Path(directory), seed)
                counts.setdefault("no edit", Counter())[unchanged] += 1
                # A draft that guessed wrong needs correcting first, which says nothing about edits.
                if unchanged is not Outcome.CORRECT:
                    continue
                for name, outcome in zip(scripts, outcomes, strict=True):
                    counts.setdefault(name.rstrip(" 0123"), Counter())[outcome] += 1
                    if outcome in (Outcome.WRONG, Outcome.REJECTED_WITHOUT_LINE):
                        print(outcome, layout, seed, *(edit.__name__ for edit in scripts[name]), sep="; ")
    counts["all row edits"] = sum((counts[edit.__name__] for edit in ROW_EDITS), Counter())
    counts["all column edits"] = sum((counts[edit.__name__] for edit in COLUMN_EDITS), Counter())
    rows = {name: {str(outcome): count[outcome] for outcome in Outcome} for name, count in counts.items()}
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_TRIAL_COUNT)
