"""Test the invariants that hold for any table, and the parsers under random input."""

from random import Random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.config.files import list_bundled_files

RULES = """
schema: frp-shear
missing: ["/"]
study: {aliases: {Doe: Doe 2004}}
columns:
  Ef: {unit: GPa}
  config: {codes: {1: U}}
  rho_f: {formula: 2 * tf * wf_sf / bw}
reconcile:
  - {when: rho_sv = 0, set: {fyv: 0}, why: no stirrups}
  - {when: alpha = 7, exclude: true, why: out of scope}
"""
VALID_TABLE = (
    generate_synthetic_beams(24).drop(columns="rho_f").assign(Ef=lambda table: table.Ef / 1000).astype(object)
)
INVALID_VALUES = st.sampled_from([None, "/", "NA", "x", "#REF!", "Doe", "side", 0, 1, 7, -3, 10**9, 0.123])
CELL_EDITS = st.lists(
    st.tuples(st.integers(0, 23), st.sampled_from(list(VALID_TABLE)), INVALID_VALUES), max_size=10
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("invariants")
    (directory / "rules.yaml").write_text(RULES)
    return directory


def edit_cells(cells):
    table = VALID_TABLE.copy()
    for row, column, value in cells:
        table.loc[row, column] = value
    return table


@given(CELL_EDITS)
def test_every_row_is_certified_or_set_aside_and_the_ledger_replays(directory, cells):
    source = edit_cells(cells)
    audit = fc.audit(source, rules=directory / "rules.yaml")
    data = audit.certify(quarantine=True)
    assert sorted([*data.table.row, *data.set_aside.row]) == list(range(2, 26))
    assert data.set_aside.reason.notna().all()
    replayed = source.assign(rho_f=None)
    for line in audit.ledger.query("column != ''").itertuples():
        replayed.loc[line.row - 2, line.column] = line.after
    table = audit.table[replayed.columns]
    pd.testing.assert_frame_equal(replayed.astype(table.dtypes), table, rtol=1e-13)


@given(CELL_EDITS, st.permutations(range(24)))
@settings(max_examples=12)
def test_row_order_changes_no_certified_value(directory, cells, order):
    def certify_table(table):
        certified_table = (
            fc.audit(table.reset_index(names="id"), rules=directory / "rules.yaml")
            .certify(quarantine=True)
            .table
        )
        return certified_table.drop(columns="row").sort_values("id", ignore_index=True)

    source = edit_cells(cells)
    pd.testing.assert_frame_equal(certify_table(source), certify_table(source.iloc[list(order)]))


@given(
    CELL_EDITS,
    st.integers(4, 24),
    st.integers(0, 20),
    st.sampled_from([[], ["specimen"], ["study", "specimen"]]),
)
@settings(max_examples=15)
def test_any_two_overlapping_tables_are_compared(cells, end, start, unnamed):
    comparison = fc.compare(VALID_TABLE[:end], edit_cells(cells)[start:].drop(columns=unnamed))
    assert comparison.matches.probability.between(0, 1).all()
    assert "The overlap" in comparison._repr_html_()


def apply_edits(original, edits):
    for position, length, insert in edits:
        start = position % len(original)
        original = original[:start] + insert + original[start + length :]
    return original


def generate_edits(inserts):
    return st.lists(
        st.tuples(st.integers(0, 10_000), st.integers(0, 12), st.sampled_from(inserts)),
        min_size=1,
        max_size=5,
    )


@pytest.mark.parametrize("schema", [None, "frp-shear"])
def test_a_corrupted_file_is_audited_unless_its_structure_is_broken(directory, schema):
    structural_inserts = [b'"', b",", b",,,,", b"\n", b"\r", b"\xff", b"\0"]
    value_inserts = [b"", b";", b"1e999", b"-", b"x", b" ", b"?"]
    original = generate_synthetic_beams(8).to_csv(index=False).encode()
    random = Random(0)
    rejected_inserts = []
    inserts = 2 * [*structural_inserts, *value_inserts]
    for insert in inserts:
        index = random.randrange(original.index(b"\n") + 1, len(original) - 1)
        (directory / "m.csv").write_bytes(apply_edits(original, [(index, 0, insert)]))
        try:
            audit = fc.audit(directory / "m.csv", schema=schema)
        except fc.FrpcurateError as error:
            assert "m.csv" in str(error)
            rejected_inserts.append(insert)
        else:
            assert audit.table.row.is_unique
            assert len(audit.table) == 8 or insert in structural_inserts
            assert "Summary" in audit._repr_html_()
    assert set(rejected_inserts) <= set(structural_inserts)
    assert len(rejected_inserts) < len(inserts) / 2


@given(
    generate_edits(["", ":", "{", "}", "[", "- ", "\n", "  ", "null", "&a ", "*a", "'", "?", "1", "[]"]),
    st.booleans(),
)
@settings(max_examples=100)
def test_a_corrupted_rule_file_or_schema_is_applied_or_rejected(directory, changes, rules):
    path = directory / "m.yaml"
    path.write_text(
        apply_edits(RULES if rules else list_bundled_files("schemas")["frp-shear"].read_text(), changes)
    )
    try:
        assert len(fc.audit(VALID_TABLE, rules=path).table) == 24 if rules else fc.load_schema(path).columns
    except fc.FrpcurateError as error:
        assert "m.yaml" in str(error)
