"""Build self-contained HTML report pages. Every `str` is escaped; only `Markup` is treated as HTML."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, Template
from markupsafe import Markup, escape

from frpcurate.reports.tables import render_html_table

__all__ = [
    "Page",
    "Section",
    "render_bullet_list",
    "render_code_block",
    "render_details",
    "render_heading",
    "render_html_table",
    "render_key_metrics",
    "render_link",
    "render_paragraph",
    "render_status_banner",
]

_URL_RESERVED_PATTERN = re.compile(r"[%#?]")
_INLINE_CODE_PATTERN = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Section:
    """A titled sequence of HTML blocks in a `Page`."""

    title: str
    blocks: Sequence[Markup]


@dataclass(frozen=True)
class Page:
    """A report page. If `synthetic` is true, its header states that the data is synthetic."""

    title: str
    sections: Sequence[Section]
    subtitle: str = ""
    synthetic: bool = False

    def render_html(self) -> str:
        """Render the page as a complete HTML document."""
        return _load_template().render(page=self)

    def save(self, path: Path) -> None:
        """Write the HTML document to `path`."""
        path.write_text(self.render_html(), encoding="utf-8", newline="\n")

    def render_iframe(self) -> str:
        """Render the page in an `<iframe>`, which isolates its CSS from the notebook that displays it."""
        iframe = Markup('<iframe srcdoc="{}" style="width:100%;height:44rem;border:0"></iframe>')
        return iframe.format(self.render_html())


def render_paragraph(content: str) -> Markup:
    """Render `content` as a paragraph, with backtick-delimited spans as inline code."""
    return Markup("<p>{}</p>").format(_render_inline_code(content))


def render_heading(title: str) -> Markup:
    """Render `title` as a subheading within a section."""
    return Markup("<h3>{}</h3>").format(title)


def render_status_banner(title: str, message: str, status: Literal["good", "caution", "bad"]) -> Markup:
    """Render a banner with `title` in bold, followed by `message`. `status` selects its colour."""
    return Markup('<p class="verdict {}"><b>{}</b> {}</p>').format(
        status, title, _render_inline_code(message)
    )


def render_key_metrics(values_by_label: Mapping[str, object]) -> Markup:
    """Render `values_by_label` as a row of cards, each with a value above its label."""
    cards = []
    for label, value in values_by_label.items():
        formatted_value = f"{value:,}" if isinstance(value, int) else value
        cards.append(Markup("<div><b>{}</b>{}</div>").format(formatted_value, label))
    return Markup('<div class="figures">{}</div>').format(Markup().join(cards))


def render_bullet_list(items: Iterable[str]) -> Markup:
    """Render `items` as an unordered list, with backtick-delimited spans as inline code."""
    list_items = [Markup("<li>{}</li>").format(_render_inline_code(item)) for item in items]
    return Markup("<ul>{}</ul>").format(Markup().join(list_items))


def render_code_block(source_code: str) -> Markup:
    """Render `source_code` as a preformatted block."""
    return Markup("<pre>{}</pre>").format(source_code)


def render_details(summary: str, *blocks: Markup, is_open: bool = False) -> Markup:
    """Render `blocks` in a collapsible element labelled `summary`. It is collapsed by default."""
    open_attribute = " open" if is_open else ""
    return Markup("<details{}><summary>{}</summary>{}</details>").format(
        open_attribute, summary, Markup().join(blocks)
    )


def render_link(label: str, relative_path: str) -> Markup:
    """Render a hyperlink with the text `label` to `relative_path`, resolved from the page's directory."""
    encoded_path = _URL_RESERVED_PATTERN.sub(lambda match: f"%{ord(match[0]):X}", relative_path)
    return Markup('<a href="./{}">{}</a>').format(encoded_path, label)


def _render_inline_code(content: str) -> Markup:
    """Escape `content` and convert its backtick-delimited spans to `<code>` elements."""
    return Markup(_INLINE_CODE_PATTERN.sub(r"<code>\1</code>", escape(content)))


@cache
def _load_template() -> Template:
    """Load the Jinja template of a page, with autoescaping enabled."""
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    return Environment(loader=loader, autoescape=True).get_template("page.html")
