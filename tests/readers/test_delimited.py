"""Stray quotes, surplus fields and encodings in CSV files."""

import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

BEAMS = generate_synthetic_beams(12).assign(study="Doe 2004", note="debonding")


def build_csv(replacements, table=BEAMS):
    """Serialize `table` without quoting. `replacements` maps (line number, column name) to raw text."""
    rows = [list(table.columns), *table.astype(str).to_numpy().tolist()]
    for (line_number, column), text in replacements.items():
        rows[line_number - 1][table.columns.get_loc(column)] = text
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "replacements",
    [
        *({(5, column): '"', (9, column): '"'} for column in ("study", "config", "note")),
        {(5, "note"): '"', (6, "note"): '"'},
        {(5, "note"): '"'},
        {(5, "study"): '"', (5, "config"): '"'},
        {(5, "note"): '"wide strips', (6, "note"): 'spaced at 6"'},
        {(5, "note"): '"wide strips', (8, "study"): '"Roe, 2011"'},
    ],
)
def test_stray_quote_is_an_error_that_names_its_line(write, replacements):
    with pytest.raises(fc.FrpcurateError, match=r"line 5: .*quote.*ditto mark"):
        fc.audit(write("beams.csv", build_csv(replacements)), schema="frp-shear")


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        ('6" strips', '6" strips'),
        ('"cracks at 20, 35, 41\nthen, debonding"', "cracks at 20, 35, 41\nthen, debonding"),
    ],
)
def test_inch_marks_and_multiline_fields_are_read(write, field, expected):
    content = build_csv({(5, "note"): field, (9, "note"): field})
    table = fc.audit(write("beams.csv", content), schema="frp-shear").certify().table
    assert len(table) == len(BEAMS)
    assert table.note[[3, 7]].tolist() == [expected, expected]


@pytest.mark.parametrize(
    ("replacements", "table"),
    [
        ({(5, "Vf"): "31,1"}, BEAMS.drop(columns="note")),
        ({(5, "study"): "Doe, 2004"}, BEAMS),
        ({(5, "Vf"): "31,1", (5, "note"): ""}, BEAMS),
        ({(5, "Vf"): "31,1", (5, "note"): "", (7, "note"): ""}, BEAMS.assign(note=2)),
        ({(line_number, "Vf"): "31,1" for line_number in range(5, 14)}, BEAMS),
    ],
)
def test_unquoted_separator_is_an_error_that_names_its_line(write, replacements, table):
    with pytest.raises(fc.FrpcurateError, match=rf"line 5: the row has {table.shape[1] + 1} fields"):
        fc.audit(write("beams.csv", build_csv(replacements, table)), schema="frp-shear")


def drop_fields(content, line_numbers, columns):
    """Remove the fields of `columns` of `BEAMS` from the lines `line_numbers` of the CSV `content`."""
    lines = [line.split(",") for line in content.splitlines()]
    indices = {BEAMS.columns.get_loc(column) for column in columns}
    for line_number in line_numbers:
        lines[line_number - 1] = [
            field for index, field in enumerate(lines[line_number - 1]) if index not in indices
        ]
    return "".join(",".join(fields) + "\n" for fields in lines)


@pytest.mark.parametrize(
    ("line_numbers", "columns", "line_ending"),
    [
        *(([5], [column], "\n") for column in ("specimen", "bw", "fyv", "Vf")),
        ([5], ["a_d", "tf"], "\n"),
        ([5, 6, 7, 8], ["fyv"], "\n"),
        ([5], ["d"], ",\n"),
    ],
)
def test_missing_middle_field_is_an_error_that_names_its_line(write, line_numbers, columns, line_ending):
    content = drop_fields(build_csv({}), line_numbers, columns).replace("\n", line_ending)
    with pytest.raises(fc.FrpcurateError, match=r"line 5: .* may be in the wrong columns"):
        fc.audit(write("beams.csv", content), schema="frp-shear")


@pytest.mark.parametrize("line_numbers", [[5], [3, 5, 6, 7, 9, 12]])
def test_omitted_trailing_field_is_an_empty_cell(write, line_numbers):
    content = drop_fields(build_csv({}), line_numbers, ["note"])
    table = fc.audit(write("beams.csv", content), schema="frp-shear").certify().table
    assert table.row[table.note.isna()].tolist() == line_numbers
    assert table.Vf.tolist() == BEAMS.Vf.tolist()


@pytest.mark.parametrize(("text", "encoding"), [("黃世建", "big5"), ("прочность, МПа", "cp1251")])
def test_text_that_reads_better_in_another_encoding_needs_the_option(write, text, encoding):
    table = generate_synthetic_beams(400).assign(note="debonding")
    table.loc[[150, 151], "note"] = text
    path = write("beams.csv", table.to_csv(index=False).encode(encoding))
    with pytest.raises(fc.FrpcurateError, match=rf"in {encoding}.*--encoding"):
        fc.audit(path, schema="frp-shear")


@pytest.mark.parametrize("row_count", [3, 20])
def test_french_names_in_a_few_rows_are_read_as_cp1252(write, row_count):
    table = generate_synthetic_beams(200)[["study", "specimen", "bw", "fc", "Vf"]]
    table.loc[100 : 99 + row_count, "study"] = "Côté et Légeron 2004"
    audit = fc.audit(write("beams.csv", table.to_csv(index=False).encode("cp1252")))
    assert audit.table.study.tolist() == table.study.tolist()


def test_detected_legacy_encoding_is_a_note_with_an_excerpt(write):
    path = write("beams.csv", BEAMS.assign(note="Kamiński").to_csv(index=False).encode("cp1250"))
    (message,) = fc.audit(path, schema="frp-shear").findings.query("kind == 'assumed-encoding'").message
    assert "Kamiñski" in message
    assert "--encoding" in message
    assert "assumed-encoding" not in set(fc.audit(path, schema="frp-shear", encoding="cp1250").findings.kind)


def test_cleaned_copy_of_a_decimal_comma_file_reads_as_its_source(write, tmp_path):
    table = BEAMS.assign(cover=["6.910", *["6,5"] * 11], height=["1,5 m", *["400"] * 11])
    path = write("beams.csv", table.to_csv(index=False, sep=";", decimal=","))
    rules = write("rules.yaml", "schema: frp-shear\ncolumns: {height: {unit: mm}}")
    audit = fc.audit(path, rules=rules, quarantine=True)
    copy = fc.audit(audit.save(tmp_path / "audit") / "cleaned.xlsx", rules=rules)
    assert copy.table.height[0] == 1500
    pd.testing.assert_frame_equal(copy.table.drop(columns="sheet"), audit.table.drop(columns="sheet"))


def test_line_numbers_count_the_lines_of_multiline_fields(write):
    content = build_csv({(2, "note"): '"first\nsecond"', (5, "Vf"): "31,1"})
    with pytest.raises(fc.FrpcurateError, match="line 6:"):
        fc.audit(write("beams.csv", content), schema="frp-shear")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, "cp1252") for text in ("20 °C", "5 µm", "12 mm²", "Pérez", "Conceição")),
        ("混凝土保护层剥离破坏·试验", "gbk"),
    ],
)
def test_unambiguous_legacy_encoding_needs_no_option(write, text, encoding):
    content = BEAMS.assign(note=text).to_csv(index=False).encode(encoding)
    assert set(fc.audit(write("beams.csv", content), schema="frp-shear").table.note) == {text}


def test_ambiguous_encoding_is_an_error_that_shows_both_decodings(write):
    content = BEAMS.rename(columns={"note": "τ"}).to_csv(index=False).encode("gbk")
    path = write("beams.csv", content)
    with pytest.raises(fc.FrpcurateError, match=r"¦Ó' in cp1252.*τ' in gb18030.*--encoding"):
        fc.audit(path, schema="frp-shear")
    assert "τ" in fc.audit(path, schema="frp-shear", encoding="gbk").table


@pytest.mark.parametrize(
    ("encoding", "expected_message"),
    [("klingon", "'klingon' is not a known"), ("base64", "'base64' is not a known"), ("utf-8", "line 2 has")],
)
def test_invalid_encoding_option_is_an_error(write, encoding, expected_message):
    content = BEAMS.assign(note="é").to_csv(index=False).encode("cp1252")
    with pytest.raises(fc.FrpcurateError, match=expected_message):
        fc.audit(write("beams.csv", content), schema="frp-shear", encoding=encoding)


def test_encoding_option_applies_to_audit_compare_and_predict(cli, write, tmp_path):
    table = generate_synthetic_beams(40).assign(specimen=[f"τ{index}" for index in range(40)])
    path = write("beams.csv", table.to_csv(index=False).encode("cp1253"))
    copy_path = write("copy.csv", path.read_bytes())
    option = ("--encoding", "cp1253")

    assert cli("audit", path, "--schema", "frp-shear", *option, "--out", tmp_path / "data").exit_code == 0
    assert fc.load(tmp_path / "data").table.specimen[0] == "τ0"

    assert cli("compare", path, copy_path, *option, "--out", tmp_path / "comparison").exit_code == 0
    assert any("τ0" in file.read_text("utf-8") for file in (tmp_path / "comparison").glob("*.csv"))

    assert cli("fit", tmp_path / "data", "--learner", "ridge", "--out", tmp_path / "model").exit_code == 0
    cli("predict", tmp_path / "model", path, *option, "--out", tmp_path / "predictions.csv")
    assert pd.read_csv(tmp_path / "predictions.csv").specimen[0] == "τ0"
