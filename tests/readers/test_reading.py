"""Equivalent serializations of one table, and unreadable files."""

import io
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams

BEAMS = generate_synthetic_beams(12).assign(
    study=["Täljsten 1997"] * 8 + ["Müller, 2001"] * 4, specimen=["NA", "007", *"ABCDEFGHIJ"]
)
CSV = BEAMS.to_csv(index=False)
FIXTURES = Path(__file__).parents[1] / "fixtures"


def serialize(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


VARIANTS = {
    "tabs": BEAMS.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": BEAMS.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": BEAMS.to_csv(index=False, decimal=","),
    "declared separator": "sep=|\n" + BEAMS.to_csv(index=False, sep="|"),
    "grouped thousands": BEAMS.assign(Ef=BEAMS.Ef.map("{:,.0f}".format)).to_csv(index=False),
    "dotted thousands": BEAMS.assign(Ef=BEAMS.Ef.map(lambda e: f"{e:,.0f}".replace(",", "."))).to_csv(
        index=False, sep=";", decimal=","
    ),
    "percent signs": BEAMS.assign(wf_sf=BEAMS.wf_sf.map("{:.0%}".format)).to_csv(index=False),
    "full-width digits": BEAMS.assign(
        bw=BEAMS.bw.astype(str).str.translate({code: code + 0xFEE0 for code in b"0123456789."})
    ).to_csv(index=False),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators after the header": CSV.replace("\n", ",,\n").replace(",,\n", "\n", 1),
    "one trailing separator": CSV[:-1] + ",\n",
    "a title with commas": "Beams, slabs, and columns, 2020\n" + CSV,
    "units in the cells": BEAMS.assign(fc=BEAMS.fc.map("{} MPa".format)).to_csv(index=False),
    "utf-16": CSV.encode("utf-16"),
    "utf-8 with a byte order mark": CSV.encode("utf-8-sig"),
    "accents as macOS saves them": unicodedata.normalize("NFD", CSV),
    "cp1252": CSV.encode("cp1252"),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "ditto marks": BEAMS.assign(study=BEAMS.study.mask(BEAMS.study.duplicated(), "Ditto")).to_csv(
        index=False
    ),
    "a title": "Beams, all of them\n\n" + CSV,
    "a footnote": CSV + "\nCompiled in 2020",
    "empty rows": CSV.replace("\n", "\n,,,\n\n"),
    "a repeated header": CSV + CSV.splitlines()[0] + "\n",
    "capitals": BEAMS.rename(columns=str.upper).assign(CONFIG=BEAMS.config.str.lower()).to_csv(index=False),
    "padding": BEAMS.map(" {}\u00a0".format).to_csv(index=False),
    "xlsx": serialize(lambda file: BEAMS.to_excel(file, index=False, startrow=2, startcol=1)),
    "parquet": serialize(BEAMS.astype({"fc": "float32"}).to_parquet),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_serialization_gives_the_same_table(write, variant):
    table = fc.audit(write("beams.dat", VARIANTS[variant]), schema="frp-shear").certify().table
    pd.testing.assert_frame_equal(table[BEAMS.columns], BEAMS, check_dtype=False, check_exact=True)


def test_cells_keep_their_addresses(write):
    workbook = openpyxl.load_workbook(io.BytesIO(VARIANTS["xlsx"]))
    workbook.active["G6"] = "#DIV/0!"
    finding = fc.audit(write("b.xlsx", serialize(workbook.save)), schema="frp-shear").findings.iloc[0]
    assert finding[["sheet", "cell", "row", "column", "value"]].tolist() == [
        "Sheet1",
        "G6",
        6,
        "fc",
        "#DIV/0!",
    ]


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_xls_and_ods_give_merged_citations(write, suffix):
    write("s.yaml", "name: s\ncolumns: {load: {role: target}}")
    table = fc.audit(FIXTURES / f"merged.{suffix}", rules=write("r.yaml", "schema: s.yaml")).certify().table
    assert table[["row", "study", "load"]].to_numpy().tolist() == [
        [3, "Doe 2004", 1.5],
        [4, "Doe 2004", 2],
        [5, "Roe 2011", 3],
    ]


def test_ambiguous_decimal_mark_is_rejected(cli, write, tmp_path):
    schema = write("s.yaml", "name: s\ncolumns: {load: {role: target}}")
    arguments = (
        "audit",
        write("a.csv", "study;load\nDoe;1,234\nRoe;12\n"),
        "--schema",
        schema,
        "--out",
        tmp_path / "o",
    )
    result = cli(*arguments)
    assert result.exit_code == 2
    assert "B2 holds 1,234" in result.stderr
    assert cli(*arguments, "--decimal", ",").exit_code == 0
    assert fc.load(tmp_path / "o").table.load[0] == 1.234


@pytest.mark.parametrize("text", ["D0-φ6", "σ₀", "≥30", "梁1", "007"])
def test_non_ascii_text_and_leading_zeros_are_preserved(write, text):
    table = BEAMS.assign(study="Doe", bar=text)
    assert set(fc.audit(write("b.csv", table), schema="frp-shear").table.bar) == {text}


@pytest.mark.parametrize("other_values", [["98,1", "98.12"], ["98,1", "97,5"]])
def test_decimal_point_among_decimal_commas_is_not_a_thousands_separator(write, other_values):
    schema = write("s.yaml", "name: s\ncolumns: {load: {role: target}}")
    rows = "".join(f"Doe;{load}\n" for load in ["98.125", "12,5", *other_values])
    finding = fc.audit(write("a.csv", "study;load\n" + rows), schema=schema).findings.iloc[0]
    assert (finding.severity, finding.cell, finding.value) == ("error", "B2", "98.125")


def test_sheet_with_different_headers_is_not_silently_omitted(tmp_path):
    with pd.ExcelWriter(tmp_path / "b.xlsx") as workbook:
        BEAMS[:6].to_excel(workbook, sheet_name="A", index=False)
        BEAMS[6:].rename(columns={"fc": "f'c"}).to_excel(workbook, sheet_name="B", index=False)
    audit = fc.audit(tmp_path / "b.xlsx", schema="frp-shear")
    assert (len(audit.table), audit.passed) == (12, False)


def build_workbook_with_stray_cell():
    workbook = openpyxl.load_workbook(io.BytesIO(VARIANTS["xlsx"]))
    workbook.active["XFD1048576"] = 1
    return serialize(workbook.save)


def build_zip(name):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(name, "x")
    return buffer.getvalue()


UNREADABLE = {
    "empty": (b"", "is empty"),
    "blank": (b"\n ,\n", "is empty"),
    "a header alone": (CSV.splitlines()[0].encode(), "no "),
    "truncated in a row": (CSV[:-20].encode(), "truncated"),
    "truncated in a quoted field": (CSV[: CSV.rindex("ller")].encode(), "truncated"),
    "a truncated workbook": (VARIANTS["xlsx"][:3000], "truncated"),
    "a truncated parquet file": (VARIANTS["parquet"][:3000], "truncated"),
    "another zip": (build_zip("a.txt"), "does not open as a workbook"),
    "an image": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "is not text"),
    "a password": ((FIXTURES / "locked.xlsx").read_bytes(), "locked with a password"),
    "bare ditto marks": (b'study,a\nDoe,1\n",2\n",3\n', "stray quote"),
    "html": (BEAMS.to_html().encode(), "HTML"),
    "html in utf-16": (f"<html><body>{BEAMS.to_html()}</body></html>".encode("utf-16"), "HTML"),
    "spreadsheetml": (b'<?xml version="1.0"?>\n<Workbook><Worksheet><Table ss:Name="a">', "XML"),
    "too wide": (b"1," * 3000, "past the limit"),
    "a stray cell": (build_workbook_with_stray_cell(), "past the limit"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_an_unreadable_file_gives_one_message(cli, write, tmp_path, case):
    content, expected_message = UNREADABLE[case]
    result = cli("audit", write("beams.xlsx", content), "--schema", "frp-shear", "--out", tmp_path / "o")
    assert result.exit_code == 2
    assert expected_message in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "o").exists()


def test_a_missing_or_locked_file_gives_one_message(cli, write, tmp_path, monkeypatch):
    file = write("beams.csv", CSV)
    result = cli("audit", tmp_path / "baems.csv", "--out", tmp_path / "o")
    assert (result.exit_code, "Did you mean 'beams.csv'?" in result.stderr) == (2, True)

    def raise_permission_error(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", raise_permission_error)
    result = cli("audit", file, "--out", tmp_path / "o")
    assert (result.exit_code, "locked" in result.stderr) == (2, True)


@given(st.floats(1e-6, 1e9), st.sampled_from(["{:.6g}", "{:,.2f}", "{:.3e}"]), st.booleans())
def test_formatted_number_round_trips(tmp_path_factory, number, template, uses_decimal_comma):
    texts = [template.format(number), "0.25", "1.5"]
    fields = [text.translate(str.maketrans(".,", ",.")) if uses_decimal_comma else text for text in texts]
    directory = tmp_path_factory.mktemp("numbers")
    (directory / "s.yaml").write_text("name: s\ncolumns: {load: {role: target}}")
    (directory / "n.csv").write_text("study;load\n" + "".join(f"Doe;{field}\n" for field in fields))
    table = fc.audit(directory / "n.csv", schema=directory / "s.yaml").table
    assert table.load[0] == float(texts[0].replace(",", ""))
