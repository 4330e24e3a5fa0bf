"""Drive the review in headless Chromium."""

import re
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
from playwright.sync_api import expect

import frpcurate as fc
from benchmarks.browser import wait_until_checked
from benchmarks.synthetic import generate_synthetic_beams
from frpcurate.config.files import BUNDLED_DIRECTORY
from tests.reviewed_beams import MARKUP, generate_clean_table, generate_faulty_table, save_workbook


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download_file(page, name, directory):
    with page.expect_download() as download:
        page.click(f"a[href='download/{name}']")
    download.value.save_as(directory / name)
    return directory / name


def test_raw_workbook_reaches_a_certificate_that_the_command_line_repeats(
    start_server, open_page, cli, tmp_path
):
    source = save_workbook(generate_faulty_table(), tmp_path / "beams.xlsx")
    content = source.read_bytes()
    server = start_server(source)
    page = open_page(server.url)
    expect(page.locator("#cell-A1")).to_have_class(re.compile("header study"))
    expect(page.locator("#cell-F12")).to_have_class(re.compile("warning"))

    page.click("#steps [href=certify]")
    expect(page.locator("#blockers li")).to_have_text([re.compile("still a guess"), re.compile("2 errors")])
    page.click("text=Check and confirm it")
    page.click("#cell-C3")
    page.keyboard.type("175")
    page.keyboard.press("Enter")
    expect(page.locator("#cell-C3.corrected")).to_have_text("175")
    page.click("#cell-F1")
    page.fill("#column-missing", "999")
    page.click("#column-form button")
    expect(page.locator("#message")).to_contain_text("change how fc is read")
    page.click("#confirm")

    expect(page.locator("#item-title")).to_contain_text("Vf of B4")
    expect(page.locator("#decide-accept")).to_be_disabled()
    page.fill("#new-value", "many")
    page.click("#decide-correct")
    expect(page.locator("#alert")).to_contain_text("'many' is not one")
    page.fill("#new-value", "61,5")
    page.fill("#reason", "Table 2")
    page.click("#decide-correct")
    expect(page.locator("#item-title")).to_contain_text("Vf of B5")
    page.keyboard.press("x")
    expect(page.locator("#plot .suggestion-point")).to_be_visible()
    expect(page.locator("#study-rows td.selected")).to_have_text("279")
    page.keyboard.press("c")
    expect(page.locator("#side-by-side mark").first).to_have_text("Doe 2020")
    page.click("#exclude-other")
    expect(page.locator("#message")).to_contain_text("B21")

    page.click("#steps [href=certify]")
    expect(page.locator("#verdict")).to_contain_text("Certified: 47 rows, with 2 set aside")
    expect(page.locator("#history tbody tr")).to_have_count(5)
    with zipfile.ZipFile(download_file(page, "certified.zip", tmp_path)) as archive:
        archive.extractall(tmp_path / "downloaded")
    assert cli("audit", source, "--rules", "beams.rules.yaml", "--out", "replayed").exit_code == 0
    table = fc.load("replayed").table
    pd.testing.assert_frame_equal(fc.load("downloaded").table, table)
    rows = table.set_index("row")
    assert (rows.bw[3], rows.Vf[5], rows.fc[12]) == (175, 61.5, 27.9)
    assert 22 not in rows.index
    assert openpyxl.load_workbook(download_file(page, "cleaned.xlsx", tmp_path))["Data"]["F12"].value == 27.9
    assert "Table 2" in download_file(page, "report.html", tmp_path).read_text()
    assert source.read_bytes() == content


def test_keys_typed_ahead_are_undone_and_redone_in_every_tab(start_server, open_page, tmp_path):
    server = start_server(save_workbook(generate_faulty_table(), tmp_path / "beams.xlsx"))
    page = open_page(f"{server.url}findings")
    other_page = open_page(f"{server.url}findings")
    draft = server.rules_path.read_text()

    press_keys(page, "Shift+X", "r", *"exact", "Enter", "a")
    expect(page.locator("#progress")).to_have_text("3 of 4 settled")
    decided = server.rules_path.read_text()
    assert decided.count("exclude: true") == 2
    assert "accept: decimal-slip, why: exact," in decided
    expect(other_page.locator("#progress")).to_have_text("3 of 4 settled")

    press_keys(page, "u", "Control+z")
    expect(page.locator("#progress")).to_have_text("0 of 4 settled")
    expect(page.locator("#item-title")).to_contain_text("Vf of B4")
    assert server.rules_path.read_text() == draft
    press_keys(page, "y", "y")
    expect(page.locator("#progress")).to_have_text("3 of 4 settled")
    assert server.rules_path.read_text() == decided

    page.select_option("#filters [name=status]", "settled")
    expect(page.locator(".cause-list .cause")).to_have_count(2)
    page.fill("#search", "no such label")
    expect(page.locator(".cause-list")).to_have_text("Nothing to list.")


def test_command_that_is_killed_loses_nothing(start_server, open_page, tmp_path):
    source = save_workbook(generate_faulty_table(), tmp_path / "beams.xlsx")
    command = [sys.executable, "-m", "frpcurate", "review", source.name, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            page = open_page(re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0])
            page.click("#confirm")
            page.click("#decide-exclude")
            expect(page.locator("#progress")).to_have_text("1 of 4 settled")
        finally:
            process.kill()
        # The worker shares this pipe, so it is closed only when that has ended too.
        assert process.stderr.read() == ""
    expect(page.locator("#alert")).to_contain_text("The review is not running")

    page = open_page(start_server(source).url)
    expect(page.locator("#progress")).to_have_text("1 of 4 settled")
    expect(page.locator("#item-title")).to_contain_text("Vf of B5")
    page.keyboard.press("u")
    expect(page.locator("#progress")).to_have_text("0 of 4 settled")


def test_changed_source_is_noticed_and_a_stale_decision_is_removed(start_server, open_page, tmp_path):
    table = generate_faulty_table()
    source = save_workbook(table, tmp_path / "beams.xlsx")
    server = start_server(source)
    page = open_page(f"{server.url}findings?kind=decimal-slip")
    page.keyboard.press("c")
    page.click("text=Clear the filter")

    table.loc[10, "fc (MPa)"] = 30.5
    save_workbook(table, tmp_path / "saved.xlsx").replace(source)
    expect(page.locator("#notice")).to_contain_text("beams.xlsx changed on disk")
    page.click(".cause:has-text('stale decision')")
    page.click("#remove-decision")
    expect(page.locator("#message")).to_contain_text("remove the decision to correct fc")
    assert "decisions" not in server.rules_path.read_text()

    save_workbook(table.rename(columns={"d (mm)": "depth (mm)"}), tmp_path / "saved.xlsx").replace(source)
    expect(page.locator("#error")).to_contain_text("no column is headed 'd (mm)'")
    page.click("text=Draft again")
    expect(page.locator("#cell-D1")).to_have_text("depth (mm)")


def test_header_and_schema_are_chosen_on_the_reading_screen(start_server, open_page, tmp_path):
    page = open_page(start_server(save_workbook(generate_clean_table(), tmp_path / "beams.xlsx")).url)
    page.click("#cell-D1")
    page.fill("#column-unit", "kN")
    page.keyboard.press("Enter")
    expect(page.locator("#alert")).to_contain_text("Nothing was saved. d.unit: kN cannot be converted")
    page.select_option("#schema", "drafted")
    page.click("#schema-form button")
    expect(page.locator(".pane-header")).not_to_contain_text("strengthened in shear")
    page.fill("#header-rows", "3-2")
    page.keyboard.press("Enter")
    expect(page.locator("#alert")).to_contain_text("'3-2' names no rows")
    page.fill("#header-rows", "1-2")
    page.keyboard.press("Enter")
    expect(page.locator(".pane-header h2")).to_contain_text("47 specimens")


def test_comparison_is_settled_into_the_rules_and_the_decisions_file(start_server, open_page, tmp_path):
    ours = generate_clean_table()
    theirs = ours.copy()
    ours.loc[10, "Vf (kN)"] = round(theirs.loc[10, "Vf (kN)"] * 10, 1)
    # Another study has the same values, so these rows may or may not be one test.
    theirs.loc[40:, "Reference"] = "Roe 1981"
    theirs.loc[40:, "Beam"] = [f"X{number}" for number in range(8)]
    theirs.loc[40:, "Vf (kN)"] = (theirs.loc[40:, "Vf (kN)"] * 1.3).round(1)
    source = save_workbook(ours, tmp_path / "ours.xlsx")
    other = save_workbook(theirs, tmp_path / "theirs.xlsx")
    server = start_server(source, against=other)
    page = open_page(f"{server.url}compare?kind=decimal-slip")
    expect(page.locator("#side-by-side td.selected")).to_have_count(2)
    page.keyboard.press("t")
    page.click("text=Clear the filter")
    page.click("#decide-different")
    expect(page.locator("#message")).to_contain_text("as different tests")
    wait_until_checked(page)

    audit = fc.audit(source, rules=server.rules_path)
    assert audit.table.Vf[10] == theirs.loc[10, "Vf (kN)"]
    review_counts = [
        fc.compare(audit, other, decisions=decisions).summary()["pairs"][0]["review"]
        for decisions in (None, tmp_path / "ours.decisions.yaml")
    ]
    assert review_counts[1] < review_counts[0]
    page.keyboard.press("u")
    expect(page.locator("#message")).to_contain_text("Undone")
    assert not (tmp_path / "ours.decisions.yaml").exists()


def test_markup_stays_text_on_every_screen(start_server, open_page, tmp_path):
    table = generate_faulty_table().assign(**{MARKUP: MARKUP})
    table.loc[3, "Beam"] = MARKUP
    server = start_server(save_workbook(table, tmp_path / "beams.xlsx"))
    page = open_page(f"{server.url}reading")
    injected_elements = page.locator("img, b:text-is('B')")
    page.click("#cell-B5")
    expect(page.locator("#cell-B5")).to_have_text(MARKUP)
    expect(page.locator("#cell-editor p")).to_contain_text(MARKUP)
    page.locator(".column a").last.click()
    expect(page.locator(".column.selected b")).to_have_text(MARKUP)
    assert injected_elements.count() == 0

    page.click("#steps [href=findings]")
    expect(page.locator("#item-title")).to_contain_text(MARKUP)
    assert injected_elements.count() == 0
    page.fill("#reason", MARKUP)
    page.click("#decide-exclude")
    expect(page.locator("#message")).to_contain_text(MARKUP)
    page.click("#steps [href=certify]")
    expect(page.locator("#history td").nth(2)).to_have_text(MARKUP)
    assert injected_elements.count() == 0
    assert page.title().startswith("Certify")


def test_file_with_an_ambiguous_encoding_asks_for_it_and_its_long_grid_is_virtual(
    start_server, open_page, write
):
    table = generate_synthetic_beams(400).assign(remark="балка")
    server = start_server(write("beams.csv", table.to_csv(index=False).encode("cp1251")))
    page = open_page(server.url)
    expect(page.locator("#error")).to_contain_text("encoding")
    page.fill("[name=encoding]", "cp1251")
    page.keyboard.press("Enter")
    page.click("#cell-A2")
    page.keyboard.press("Control+End")
    expect(page.locator("#cell-Q401")).to_have_text("балка")
    assert page.locator(".grid-row").count() < 50
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_finding_shows_the_crop_of_its_paper(start_server, open_page, tmp_path):
    bundled_rules = (BUNDLED_DIRECTORY / "rules/shear-b.yaml").read_text()
    server = start_server(fc.example("shear-b"), "shear-b", BUNDLED_DIRECTORY / "data/papers")
    page = open_page(f"{server.url}findings?kind=source-mismatch")
    expect(page.locator("#paper img")).not_to_have_js_property("naturalWidth", 0)
    page.keyboard.press("c")
    expect(page.locator("#message")).to_contain_text("Saved: correct")
    assert "now:" in (tmp_path / "shear-b.rules.yaml").read_text()
    assert (BUNDLED_DIRECTORY / "rules/shear-b.yaml").read_text() == bundled_rules
