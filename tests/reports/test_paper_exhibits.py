"""LaTeX tables compile within the text block, and PDF figures suit a journal."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pypdfium2
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

import frpcurate as fc
from frpcurate.reports.evaluation.exhibits import DataLabel, ExhibitTable
from frpcurate.reports.evaluation.panel import Panel, PanelAxis
from frpcurate.reports.figures import render_figure
from frpcurate.reports.scatter import plot_points

COLUMN_NAMES = ["ρ_f", "f′c (μ)", "[a] 5% & #1 ^~\\{x} $ <|>", "*Δε²₁ ≥ Łódź", "a_very_long_name_" * 4]  # noqa: RUF001
SYMBOLS = (
    "".join(map(chr, [*range(0x21, 0x7F), *range(0xC0, 0x126), *range(0x391, 0x3A2), *range(0x3A3, 0x3CF)]))
    + "°±×÷·≤≥≠≈∞√∑∆⌀→‰€£§©™½¼⁻¹₂㎜µΩ“”„«»–—…ąęȘțệ"  # noqa: RUF001
)
TYPESETTING_PROBLEM = re.compile(
    r"^!.*|Overfull.*|.*Float too large.*|Missing character.*|.*multiply defined.*", re.MULTILINE
)
POINTS_PER_INCH = 72


def compile_tables(paths, directory, engine="pdflatex", options="10pt", preamble=""):
    """Compile the tables at `paths` in one article, check its log, and return the text of its pages."""
    if not shutil.which(engine) and not os.environ.get("CI"):
        pytest.skip(f"{engine} is not installed")
    body = "".join(path.read_text(encoding="utf-8") for path in paths)
    header = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}{preamble}"
    source = f"{header}\n\\begin{{document}}\nText.\n{body}\\end{{document}}\n"
    (directory / "paper.tex").write_text(source, encoding="utf-8")
    command = [engine, "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    result = subprocess.run(command, cwd=directory, capture_output=True, check=False)
    assert TYPESETTING_PROBLEM.findall((directory / "paper.log").read_text(errors="replace")) == []
    assert result.returncode == 0
    with pypdfium2.PdfDocument(directory / "paper.pdf") as document:
        return "".join(page.get_textpage().get_text_bounded() for page in document)


def save_table(cells, directory, title="Title", note=""):
    ExhibitTable("table", title, cells, cells, note).save(directory, DataLabel(is_synthetic=False))
    return directory / "table.tex"


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """Return a directory with an evaluation, a calibration and a model of data with `COLUMN_NAMES`."""
    directory = tmp_path_factory.mktemp("exhibits")
    generator = np.random.default_rng(0)
    inputs = pd.DataFrame(generator.uniform(1, 9, (60, len(COLUMN_NAMES))).round(2), columns=COLUMN_NAMES)
    load = (20 * inputs["ρ_f"] * generator.lognormal(0, 0.2, 60)).round(1)  # noqa: RUF001
    table = inputs.assign(study=[f"Lab {index // 10}" for index in range(60)], τ=load)
    columns = "".join(f"  '{name}': {{unit: mm}}\n" for name in COLUMN_NAMES)
    schema = f"name: rods\ncolumns:\n  study: {{role: study}}\n{columns}  τ: {{unit: kN, role: target}}\n"
    (directory / "schema.yaml").write_text(schema, encoding="utf-8")
    data = fc.audit(table, schema=directory / "schema.yaml").certify()
    options = {"folds": 2, "jobs": 1, "equations": {"α_1": '20 * "ρ_f"'}, "where": '"ρ_f" > 1.1'}  # noqa: RUF001
    fc.evaluate(data, learners="power-law", **options).save(directory / "evaluation")
    fc.calibrate(data, 'mine=k * "ρ_f"', coefficients={"k": 1}).save(directory / "calibration")  # noqa: RUF001
    fc.fit(data, "power-law").save(directory / "model")
    return directory


@pytest.mark.parametrize("options", ["10pt", "twocolumn"])
def test_every_table_compiles_with_a_numbered_caption(output_directory, tmp_path, options):
    paths = sorted(output_directory.rglob("*.tex"))
    assert {path.parent.parent.name for path in paths} == {"evaluation", "calibration", "model"}
    text = compile_tables(paths, tmp_path, options=options)
    assert set(re.findall(r"Table (\d+):", text)) == {str(index + 1) for index in range(len(paths))}
    labels = re.findall(r"\\newlabel\{(tab:[\w-]+)\}", (tmp_path / "paper.aux").read_text())
    assert len(set(labels)) == len(paths)
    assert "5% & #1" in text


def test_a_wide_and_long_table_is_divided_and_keeps_every_cell(tmp_path):
    values = np.arange(100_000, 101_400).reshape(70, 20)
    cells = pd.DataFrame(values, columns=[f"Column {index}" for index in range(20)]).astype(str)
    # Without graphicx's command, a tabular that needed scaling would be an error.
    text = compile_tables([save_table(cells, tmp_path)], tmp_path, preamble=r"\let\resizebox\undefined")
    assert set(re.findall(r"\d{6}", text)) == set(values.ravel().astype(str))
    assert set(re.findall(r"Table (\d+):", text)) == {"1"}


def test_a_table_of_more_floats_than_latex_holds_compiles(tmp_path):
    path = save_table(pd.DataFrame({"n": np.arange(2400).astype(str)}), tmp_path)
    assert "2399" in compile_tables([path], tmp_path, options="twocolumn")


def test_latin_greek_and_scientific_symbols_compile_with_pdflatex(tmp_path):
    path = save_table(pd.DataFrame({"Name": [SYMBOLS], "ε̄": ["-1.5"]}), tmp_path, SYMBOLS, SYMBOLS)
    assert path.read_text(encoding="utf-8").isascii()
    assert "\N{MINUS SIGN}1.5" in compile_tables([path], tmp_path, options="twocolumn")


def test_other_scripts_compile_with_lualatex(tmp_path):
    cells = pd.DataFrame({"Прочность": ["Бетон й", "混凝土强度" * 12], "τ": ["1", "2"]})
    path = save_table(cells, tmp_path, "试件的抗剪承载力" * 12)
    assert "LuaLaTeX" in path.read_text(encoding="utf-8").splitlines()[0]
    preamble = (
        r"\usepackage{fontspec}\directlua{luaotfload.add_fallback('cjk', {'DroidSansFallback:'})}"
        r"\setmainfont{DejaVu Serif}[RawFeature={fallback=cjk}]"
    )
    text = compile_tables([path], tmp_path, "lualatex", "twocolumn", preamble)
    assert "Прочность" in text
    assert "混凝土强度" in text


def test_every_figure_is_a_pdf_of_column_width_with_truetype_fonts(output_directory):
    svg_paths = list(output_directory.rglob("*.svg"))
    assert {path.parent.parent.name for path in svg_paths} == {"evaluation", "calibration", "model"}
    for path in svg_paths:
        content = path.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content
        with pypdfium2.PdfDocument(content) as document:
            assert document[0].get_width() / POINTS_PER_INCH in (3.5, 7)
    with pypdfium2.PdfDocument(output_directory / "evaluation/figures/accuracy.pdf") as document:
        assert "Cross-validation by study" in document[0].get_textpage().get_text_bounded()


def test_a_figure_does_not_depend_on_the_time_or_on_matplotlib_settings(monkeypatch):
    def plot(figure):
        plot_points(figure.subplots(), [1, 2, 3], [-1, 0, 4])

    expected = render_figure(plot, "", 3.5, 2)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with mpl.rc_context({"font.size": 20, "savefig.bbox": "tight", "axes.grid": True}):
        assert render_figure(plot, "", 3.5, 2) == expected


def test_a_scatter_plot_draws_each_point_at_its_position_in_a_bounded_size():
    def render_points(x, y):
        def plot(figure):
            figure.set_layout_engine("none")
            axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
            plot_points(axes, x, y, "red", 4)

        return render_figure(plot, "", 1, 1)

    figure = render_points([0.25, np.nan], [0.75, 0.5])
    assert "M18 18h" in figure.svg
    with pypdfium2.PdfDocument(figure.pdf) as document:
        green_channel = document[0].render().to_numpy()[..., 1]
    assert green_channel[18, 18] < 128 < green_channel[54, 18]
    x, y = np.random.default_rng(0).uniform(size=(2, 200_000))
    assert len(render_points(x, y).svg) < 300_000


def test_a_control_character_leaves_the_svg_well_formed():
    figure = render_figure(lambda figure: None, "", 3.5, 1, where="a\x07b")
    assert "rows where a b" in "".join(ElementTree.fromstring(figure.svg).itertext())


@pytest.mark.parametrize(
    ("axis", "value", "expected_labels"),
    [
        (PanelAxis((-10, 30)), 10, ["\N{MINUS SIGN}10", "0", "10", "20", "30"]),
        (PanelAxis((1, 100), is_log=True), 10, ["1", "10", "100"]),
    ],
)
def test_a_panel_draws_a_point_at_the_tick_of_its_value(axis, value, expected_labels):
    panel = Panel(x_axis=axis)
    panel.add_points([value], [0])
    figure = Figure()
    panel.draw(figure, Bbox.from_bounds(1, 1, 2, 1), "")
    x_by_label = {text.get_text(): text.get_position()[0] for text in figure.texts if text.get_va() == "top"}
    assert list(x_by_label) == expected_labels
    assert figure.artists[0].get_xdata()[0] == pytest.approx(2) == x_by_label[str(value)]
