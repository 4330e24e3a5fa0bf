"""Render matplotlib figures as SVG and PDF. An audit never imports this module."""

import base64
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from frpcurate.reports.display_list import POINTS_PER_INCH, DisplayList

COLOR_PALETTE = (
    "#1f5f99",
    "#d9822b",
    "#23794a",
    "#b3261e",
    "#7a4fb0",
    "#8a6d3b",
    "#2a9db5",
    "#c2569a",
    "#5a6775",
    "#9aa520",
)
REFERENCE_LINE_COLOR = "#8a94a0"
# The widths in inches of one column of a journal's page, and of both.
SINGLE_COLUMN_WIDTH = 3.5
DOUBLE_COLUMN_WIDTH = 7.0
# The mean width of a character, and the height of a line of small text, in inches.
CHARACTER_WIDTH = 0.058
LINE_HEIGHT = 0.14
# The width of a legend entry without its text, in characters.
LEGEND_HANDLE_LENGTH = 7
# A figure's size in a page, in CSS pixels for each inch.
PAGE_PIXELS_PER_INCH = 132

# Both ship with matplotlib. STIX matches Times, and is a third as costly to subset as DejaVu Sans.
_BUNDLED_FONTS = ("STIXGeneral", "DejaVu Sans")
# Fonts of Windows, macOS and Linux for Chinese, Japanese and Korean text. They have TrueType outlines.
_SYSTEM_FONTS = (
    "SimSun",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Songti SC",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
)
# XML forbids these, so an SVG that had one would not display.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\ufffe\uffff]")
_SVG_FONT_STYLE = '<style>text{font-family:STIXGeneral,"Times New Roman",Times,serif}</style>'
_RC_PARAMS = {
    "axes.linewidth": 0.6,
    "axes.prop_cycle": f"cycler(color={list(COLOR_PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,
    "font.size": 9,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "pdf.fonttype": 42,
    # The PDF backend takes its subset size from this, and otherwise embeds a font twice for a minus sign.
    "ps.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "frpcurate",
    "xtick.labelsize": 8,
    "xtick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.labelsize": 8,
    "ytick.major.size": 2.5,
    "ytick.major.width": 0.6,
}
# The parts of matplotlib's SVG that `_compact_svg` shortens. Text is escaped, so none matches it.
_SVG_DOT = re.compile(r"M (\S+ \S+) \nL \1 \n")
_SVG_PATH_DATA = re.compile(r'(?<=<path d=")[^"]*')
_SVG_EXCESS_DECIMALS = re.compile(r"(?<=\.\d\d)\d+| (?=\n)")
_SVG_FONT_FAMILY = re.compile(r'(<text style="[^"]*?)font-family: [^;"]*;? ?')


@dataclass(frozen=True)
class RenderedFigure:
    """A figure as SVG with its text as text, and as PDF with embedded fonts. Its `width` is in inches."""

    svg: str
    pdf: bytes
    caption: str
    width: float

    def render_html(self) -> Markup:
        """Render a `<figure>` that embeds the SVG in an `<img>`, which isolates it from the page."""
        encoded_svg = base64.b64encode(self.svg.encode()).decode()
        return Markup(
            '<figure><img alt="{0}" width="{1}" src="data:image/svg+xml;base64,{2}">'
            "<figcaption>{0}</figcaption></figure>"
        ).format(self.caption, round(self.width * PAGE_PIXELS_PER_INCH), encoded_svg)


def render_figure(
    plot_function: Callable[[Figure], object],
    caption: str,
    width: float,
    height: float,
    *,
    synthetic: bool = False,
    where: str | None = None,
) -> RenderedFigure:
    """Call `plot_function` on a new figure of `width` by `height` inches, and render the figure.

    A note above the figure states if the data is `synthetic`, and the condition `where` that selected its
    rows. `plot_function` must escape mathtext in any user-supplied text.
    """
    statements = ["synthetic data"] if synthetic else []
    if where:
        statements.append(f"rows where {where}")
    note_lines = textwrap.wrap("; ".join(statements), int(width / CHARACTER_WIDTH))
    with _apply_style():
        figure = Figure(figsize=(width, height), dpi=POINTS_PER_INCH, layout="constrained", frameon=False)
        plot_function(figure)
        note = escape_mathtext("\n".join(note_lines))
        figure.text(0.995, 1, note, ha="right", va="bottom", color=COLOR_PALETTE[4], size=7, linespacing=1.2)
        display_list = DisplayList(figure, width, height + LINE_HEIGHT * len(note_lines))
        svg = display_list.export("svg", {"Date": None, "Creator": None})
        pdf = display_list.export("pdf", {"CreationDate": None, "Creator": None, "Producer": None})
    return RenderedFigure(_compact_svg(svg.decode()), pdf, caption, width)


def save_figures(figures: Mapping[str, RenderedFigure], directory: Path) -> None:
    """Create `directory`, and write each of `figures` into it as SVG and PDF, with its key as the stem."""
    directory.mkdir()
    for name, figure in figures.items():
        (directory / f"{name}.svg").write_bytes(figure.svg.encode())
        (directory / f"{name}.pdf").write_bytes(figure.pdf)


def add_axes_with_margins(figure: Figure, left: float, bottom: float, right: float, top: float) -> Axes:
    """Add axes to `figure` with fixed margins in inches. Solving a layout would double the drawing time."""
    figure.set_layout_engine("none")
    width = figure.get_figwidth()
    height = figure.get_figheight()
    return figure.add_axes(
        (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    )


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str], title: str = "") -> None:
    """Add a legend of `handles` below the axes of `figure`, with as many columns as fit its width."""
    line_length = int(figure.get_figwidth() / CHARACTER_WIDTH)
    entry_length = max(map(len, labels), default=0) + LEGEND_HANDLE_LENGTH
    figure.legend(
        handles,
        [wrap_label(label, line_length - LEGEND_HANDLE_LENGTH) for label in labels],
        title=escape_mathtext(title) or None,
        title_fontsize=8,
        loc="outside lower center",
        ncols=max(1, line_length // entry_length),
        columnspacing=1,
        handlelength=1.4,
    )


def wrap_label(label: object, line_length: int) -> str:
    """Break each line of `label` at `line_length` characters, and escape its mathtext."""
    lines = [textwrap.fill(line, line_length) for line in str(label).splitlines()]
    return escape_mathtext("\n".join(lines))


def truncate_label(label: object, max_length: int) -> str:
    """Truncate `label` to `max_length` characters, and escape its mathtext."""
    text = str(label)
    return escape_mathtext(text if len(text) <= max_length else f"{text[: max_length - 1]}…")


def escape_mathtext(value: object) -> str:
    """Convert `value` to text without control characters, and escape each `$`, which would start mathtext."""
    return _CONTROL_CHARACTER.sub(" ", str(value)).replace("$", r"\$")


@contextmanager
def _apply_style() -> Iterator[None]:
    """Apply the style of the reports, whatever the user's own matplotlib settings are."""
    installed_fonts = {font.name for font in fontManager.ttflist}
    families = [*_BUNDLED_FONTS, *(name for name in _SYSTEM_FONTS if name in installed_fonts)]
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_RC_PARAMS | {"font.family": families})  # type: ignore[arg-type]
        # The SVG has its text as text, so a browser supplies a glyph that no listed font has.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def _compact_svg(svg: str) -> str:
    """Shorten the paths of `svg`, and replace the font list of each text element with one style rule."""
    svg = _SVG_PATH_DATA.sub(lambda match: _compact_path_data(match[0]), svg)
    return _SVG_FONT_FAMILY.sub(r"\1", svg).replace("<defs>", f"<defs>{_SVG_FONT_STYLE}", 1)


def _compact_path_data(path_data: str) -> str:
    return _SVG_EXCESS_DECIMALS.sub("", _SVG_DOT.sub(r"M\1h.01", path_data))
