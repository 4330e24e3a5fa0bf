"""Escaping, and edits of XML elements as text."""

import html
import re

_ILLEGAL_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def sanitize_text(text: str) -> str:
    """Replace the characters of `text` that XML forbids with spaces."""
    return _ILLEGAL_XML_CHARACTER.sub(" ", text)


def escape_text(text: str) -> str:
    """Return `text` as XML content or as an attribute value."""
    return html.escape(sanitize_text(text))


def format_link(sheet: str, address: str) -> str:
    """Return the reference to `address` on `sheet`, as a link or a defined name gives it."""
    return "'" + sheet.replace("'", "''") + f"'!{address}"


def compile_element_pattern(tag: str) -> re.Pattern[str]:
    """Return a pattern for an element `tag`, with groups for its attributes and its content."""
    return re.compile(rf"<{tag}((?:\s[^>]*?)?)(?:/>|>(.*?)</{tag}>)", re.DOTALL)


def set_attribute(element: str, name: str, value: object) -> str:
    """Return the XML `element` with the attribute `name` of its first tag set to `value`."""
    start_tag, rest = element.split(">", 1)
    start_tag = re.sub(rf"""\s{name}=(["']).*?\1""", "", start_tag)
    return re.sub(r"^<\w+", rf'\g<0> {name}="{value}"', start_tag) + ">" + rest


def get_attribute(attributes: str, name: str) -> str | None:
    """Return the value of the attribute `name` in the text `attributes`, or None."""
    match = re.search(rf"""\s{name}=["'](.*?)["']""", attributes)
    return match[1] if match else None
