"""The parts of an xlsx file that hold a sheet's comments: their text, and their boxes in VML."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from frpcurate.readers.addresses import format_address
from frpcurate.readers.annotations import AUDIT_AUTHOR
from frpcurate.readers.formatting import CellIndex
from frpcurate.reports.workbooks.xlsx_editor import XlsxEditor
from frpcurate.reports.workbooks.xlsx_parts import MAIN_NAMESPACE
from frpcurate.reports.workbooks.xml_text import sanitize_text

COMMENT_HEIGHT_PIXELS = 130
COMMENT_WIDTH_PIXELS = 340

_COMMENTS_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.comments+xml"
_DRAWING_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.vmlDrawing"
_EMPTY_COMMENTS = f'<comments xmlns="{MAIN_NAMESPACE}"><authors/><commentList/></comments>'
_VML_NAMESPACES = (
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" '
    'xmlns:x="urn:schemas-microsoft-com:office:excel"'
)
_EMPTY_DRAWING = (
    f'<xml {_VML_NAMESPACES}><o:shapelayout v:ext="edit">'
    '<o:idmap v:ext="edit" data="1"/></o:shapelayout></xml>'
)
_BOX_TYPE_ID = "_x0000_t202"
_BOX_TYPE = (
    f'<v:shapetype {_VML_NAMESPACES} id="{_BOX_TYPE_ID}" coordsize="21600,21600" o:spt="202" '
    'path="m,l,21600r21600,l21600,xe"><v:stroke joinstyle="miter"/>'
    '<v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>'
)
# The ids of the shapes in the block `idmap data="1"` follow this one.
_BASE_SHAPE_ID = 1024
_SHAPE_ID = re.compile(r"_x0000_s(\d+)")
_SHAPE = re.compile(r"<(\w+:shape)\s.*?</\1>", re.DOTALL)
_NOTE_CELL = re.compile(r"""ObjectType=["']Note.*?:Row>\s*(\d+).*?:Column>\s*(\d+)""", re.DOTALL)
# Excel ties a comment thread to a placeholder comment whose author starts with this.
_THREAD_AUTHOR_PREFIX = "tc="
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# The children of a worksheet that must follow its `legacyDrawing`. An `extLst` may also be nested earlier.
_DRAWING_SUCCESSOR = re.compile(
    r"<(?:legacyDrawingHF|drawingHF|picture|oleObjects|controls|webPublishItems|tableParts)\b"
    r"|<extLst\b(?:(?!<extLst).)*</extLst>\s*</worksheet>|</worksheet>",
    re.DOTALL,
)


def add_comments(editor: XlsxEditor, sheet: str, texts: Mapping[CellIndex, str]) -> None:
    """Add each of `texts` to the comment of its cell on `sheet`. A comment thread is left as it is."""
    comments_path = editor.find_related_part(sheet, "comments")
    if comments_path is None:
        comments_path, _ = editor.add_related_part(sheet, "comments", "xml", _COMMENTS_CONTENT_TYPE)
    comments_xml, cells = _merge_comments(editor.parts.get(comments_path) or _EMPTY_COMMENTS.encode(), texts)
    editor.parts[comments_path] = comments_xml
    drawing_path = _ensure_drawing(editor, sheet)
    # Excel's VML is not always well-formed XML or UTF-8, so it is edited as text, byte for byte.
    drawing = editor.parts.get(drawing_path, b"").decode("latin-1")
    if "</xml>" not in drawing:
        drawing = _EMPTY_DRAWING
    editor.parts[drawing_path] = _add_boxes(drawing, cells).encode("latin-1")


def _ensure_drawing(editor: XlsxEditor, sheet: str) -> str:
    """Return the path of the VML drawing of `sheet`, after adding one if it has none."""
    xml = editor.read_sheet(sheet)
    reference = re.search(r"""<legacyDrawing\s[^>]*?:id=["'](.*?)["']""", xml)
    if reference and (path := editor.find_related_part(sheet, "vmlDrawing", reference[1])):
        return path
    path, id_attributes = editor.add_related_part(sheet, "vmlDrawing", "vml", _DRAWING_CONTENT_TYPE)
    xml = re.sub(r"<legacyDrawing\s[^>]*>(</legacyDrawing>)?", "", xml)
    successor = _DRAWING_SUCCESSOR.search(xml, xml.rindex("sheetData"))
    assert successor is not None
    index = successor.start()
    editor.write_sheet(sheet, f"{xml[:index]}<legacyDrawing {id_attributes}/>{xml[index:]}")
    return path


def _merge_comments(xml: bytes, texts: Mapping[CellIndex, str]) -> tuple[bytes, list[CellIndex]]:
    """Return the comments part `xml` with `texts`, and the cells whose comments were written."""
    original = ElementTree.fromstring(xml)
    authors = [author.text or "" for author in original.iterfind("{*}authors/{*}author")]
    thread_author_ids = {
        str(index) for index, author in enumerate(authors) if author.startswith(_THREAD_AUTHOR_PREFIX)
    }
    comments = {comment.get("ref"): comment for comment in original.iterfind("{*}commentList/{*}comment")}
    if AUDIT_AUTHOR not in authors:
        authors.append(AUDIT_AUTHOR)
    cells = []
    for cell, text in texts.items():
        address = format_address(*cell)
        lines = [text]
        if (previous := comments.get(address)) is not None:
            if previous.get("authorId") in thread_author_ids:
                continue
            lines.insert(0, "".join(run.text or "" for run in previous.iterfind(".//{*}t")))
        comment = ElementTree.Element("comment", ref=address, authorId=str(authors.index(AUDIT_AUTHOR)))
        run = ElementTree.SubElement(ElementTree.SubElement(comment, "text"), "t", {_XML_SPACE: "preserve"})
        run.text = sanitize_text("\n".join(lines))
        comments[address] = comment
        cells.append(cell)
    return _dump_comments(authors, list(comments.values())), cells


def _dump_comments(authors: list[str], comments: list[ElementTree.Element]) -> bytes:
    """Return a comments part with `authors` and the text of `comments`, without any extensions."""
    root = ElementTree.Element("comments", xmlns=MAIN_NAMESPACE)
    author_list = ElementTree.SubElement(root, "authors")
    for author in authors:
        ElementTree.SubElement(author_list, "author").text = author
    comment_list = ElementTree.SubElement(root, "commentList")
    for comment in comments:
        ElementTree.SubElement(comment_list, "comment", comment.attrib).extend(comment.findall("{*}text"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return ElementTree.tostring(root, encoding="unicode").encode()


def _add_boxes(drawing: str, cells: list[CellIndex]) -> str:
    """Return the VML `drawing` with a comment box for each of `cells`, in place of any that it has."""
    replaced_cells = set(cells)

    def remove_replaced_box(shape: re.Match[str]) -> str:
        note = _NOTE_CELL.search(shape[0])
        return "" if note and (int(note[1]), int(note[2])) in replaced_cells else shape[0]

    last_id = max(map(int, _SHAPE_ID.findall(drawing)), default=_BASE_SHAPE_ID)
    drawing = _SHAPE.sub(remove_replaced_box, drawing)
    elements = [] if f'id="{_BOX_TYPE_ID}"' in drawing else [_BOX_TYPE]
    elements += [_format_box(shape_id, cell) for shape_id, cell in enumerate(cells, start=last_id + 1)]
    head, end_tag, tail = drawing.rpartition("</xml>")
    return "".join([head, *elements, end_tag, tail])


def _format_box(shape_id: int, cell: CellIndex) -> str:
    row, column = cell
    return (
        f'<v:shape {_VML_NAMESPACES} id="_x0000_s{shape_id}" type="#{_BOX_TYPE_ID}" fillcolor="#ffffe1" '
        f'style="position:absolute;margin-left:60pt;margin-top:2pt;width:{COMMENT_WIDTH_PIXELS}px;'
        f'height:{COMMENT_HEIGHT_PIXELS}px;z-index:1;visibility:hidden" o:insetmode="auto">'
        '<v:fill color2="#ffffe1"/><v:textbox style="mso-direction-alt:auto"/>'
        '<x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:AutoFill>False</x:AutoFill>'
        f"<x:Row>{row}</x:Row><x:Column>{column}</x:Column></x:ClientData></v:shape>"
    )
