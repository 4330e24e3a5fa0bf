"""The parts of an xlsx file under edit: its sheets, their relationships and their defined names."""

import io
import itertools
import posixpath
import re
import zipfile
from collections.abc import Mapping
from xml.etree import ElementTree

from frpcurate.readers.xlsx_package import XlsxPackage
from frpcurate.reports.workbooks.xml_text import (
    compile_element_pattern,
    escape_text,
    get_attribute,
    set_attribute,
)

MAIN_NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
# Higher levels take three times as long, for files that are a fifth smaller.
COMPRESSION_LEVEL = 1

_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_EMPTY_WORKBOOK = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_PACKAGE}/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT_TYPE}.sheet.main+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_CONTENT_TYPE}.styles+xml"/></Types>'
    ),
    "_rels/.rels": (
        f'<Relationships xmlns="{_PACKAGE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIPS}/officeDocument" Target="xl/workbook.xml"/>'
        "</Relationships>"
    ),
    "xl/workbook.xml": (
        f'<workbook xmlns="{MAIN_NAMESPACE}"><bookViews><workbookView/></bookViews>'
        "<sheets></sheets></workbook>"
    ),
    "xl/_rels/workbook.xml.rels": (
        f'<Relationships xmlns="{_PACKAGE}/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONSHIPS}/styles" Target="styles.xml"/></Relationships>'
    ),
    "xl/styles.xml": (
        f'<styleSheet xmlns="{MAIN_NAMESPACE}">'
        '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill>'
        "</fills><borders><border/></borders>"
        '<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
        '<cellXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    ),
}
_ROOT_PREFIX = re.compile(r"<(\w+):(?:workbook|styleSheet)\b")
_TAB_SELECTED = re.compile(rb"""(sheetView\b[^>]*?)\stabSelected=["']\w+["']""")
_DEFINED_NAMES_PREDECESSOR = re.compile(r"</(?:sheets|functionGroups|externalReferences)>")


class XlsxParts:
    """The xlsx file whose bytes are `content`, or a new workbook with no sheets.

    `parts` holds the current bytes of each part, by its path.
    """

    def __init__(self, content: bytes | None = None) -> None:
        content = content or _compress({path: xml.encode() for path, xml in _EMPTY_WORKBOOK.items()})
        self._package = XlsxPackage(content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self.parts = {path: archive.read(path) for path in archive.namelist()}
        self._sheet_paths = dict(self._package.sheet_paths)
        self._written_sheets: set[str] = set()

    def set_sheet(self, name: str, xml: str, *, is_hidden: bool = False) -> None:
        """Make `xml` the worksheet `name`, which is appended unless the workbook has it."""
        if name in self._sheet_paths:
            self.write_sheet(name, xml)
            return
        sheet_ids = re.findall(r"""sheetId=["'](\d+)""", self._read_part("/workbook.xml"))
        sheet_id = max(map(int, sheet_ids), default=0) + 1
        target = f"worksheets/frpcurate{sheet_id}.xml"
        path = posixpath.join(posixpath.dirname(self._find_path("/workbook.xml")), target)
        self._sheet_paths[name] = path
        self.write_sheet(name, xml)
        relationship_id = f"frpcurate{sheet_id}"
        self._append_child(
            "/workbook.xml",
            "sheets",
            f'<sheet xmlns:r="{_RELATIONSHIPS}" name="{escape_text(name)}" sheetId="{sheet_id}" '
            f'state="{"hidden" if is_hidden else "visible"}" r:id="{relationship_id}"/>',
        )
        self._append_child(
            "/workbook.xml.rels",
            "Relationships",
            f'<Relationship Id="{relationship_id}" Type="{_RELATIONSHIPS}/worksheet" Target="{target}"/>',
        )
        self._declare_part(path, f"{_CONTENT_TYPE}.worksheet+xml")

    def read_sheet(self, sheet: str) -> str:
        """Return the current XML of `sheet`, with no namespace prefix and an address on each cell."""
        if sheet in self._written_sheets:
            return self.parts[self._sheet_paths[sheet]].decode()
        xml = self._package.read_sheet(sheet).decode()
        if not re.search(r"<worksheet[^>]*\sxmlns=", xml):
            # The namespace prefix was removed in reading.
            xml = xml.replace("<worksheet", f'<worksheet xmlns="{MAIN_NAMESPACE}"', 1)
        return xml

    def write_sheet(self, sheet: str, xml: str) -> None:
        """Replace the XML of the existing `sheet`."""
        self.parts[self._sheet_paths[sheet]] = xml.encode()
        self._written_sheets.add(sheet)

    def find_related_part(self, sheet: str, kind: str, relationship_id: str | None = None) -> str | None:
        """Return the path of the part of `kind` that `sheet` refers to, under `relationship_id` if given."""
        for relationship in self._parse_relationships(sheet):
            has_id = relationship_id in (None, relationship.get("Id"))
            if has_id and relationship.get("Type", "").endswith(f"/{kind}"):
                directory = posixpath.dirname(self._sheet_paths[sheet])
                path = posixpath.join(directory, relationship.get("Target", ""))
                return posixpath.normpath(path).lstrip("/")
        return None

    def add_related_part(self, sheet: str, kind: str, extension: str, content_type: str) -> tuple[str, str]:
        """Add an empty part of `kind` to `sheet`. Return its path, and the attributes that refer to it."""
        directory = posixpath.dirname(self._sheet_paths[sheet])
        names = (f"frpcurate-{kind}{number}" for number in itertools.count(1))
        name = next(name for name in names if f"{directory}/{name}.{extension}" not in self.parts)
        path = f"{directory}/{name}.{extension}"
        self.parts[path] = b""
        self._declare_part(path, content_type)
        attributes = [relationship.attrib for relationship in self._parse_relationships(sheet)]
        attributes.append({"Id": name, "Type": f"{_RELATIONSHIPS}/{kind}", "Target": f"/{path}"})
        root = ElementTree.Element("Relationships", xmlns=f"{_PACKAGE}/relationships")
        root.extend([ElementTree.Element("Relationship", item) for item in attributes])
        self.parts[self._get_relationships_path(sheet)] = ElementTree.tostring(root)
        return path, f'xmlns:r="{_RELATIONSHIPS}" r:id="{name}"'

    def activate_sheet(self, sheet: str) -> None:
        """Make the workbook open on `sheet`, and deselect all others."""
        # If two sheets are selected, Excel writes what the user types into both.
        for name, path in self._sheet_paths.items():
            if name != sheet:
                self.parts[path] = _TAB_SELECTED.sub(rb"\1", self.parts[path], count=1)
        workbook = self._read_part("/workbook.xml")
        if "<workbookView" not in workbook:
            workbook = compile_element_pattern("bookViews").sub("", workbook)
            workbook = workbook.replace("<sheets", "<bookViews><workbookView/></bookViews><sheets", 1)
        start = workbook.index("<workbookView")
        view = set_attribute(workbook[start:], "activeTab", self._get_sheet_index(sheet))
        self._write_part("/workbook.xml", workbook[:start] + view)

    def set_sheet_names(self, sheet: str, formulas: Mapping[str, str]) -> None:
        """Replace the defined names that are local to `sheet` with `formulas`, by name."""
        index = self._get_sheet_index(sheet)
        workbook = self._read_part("/workbook.xml")
        elements = [
            element[0]
            for element in compile_element_pattern("definedName").finditer(workbook)
            if get_attribute(element[1], "localSheetId") != str(index)
        ]
        for name, formula in formulas.items():
            text = escape_text(formula)
            elements.append(f'<definedName name="{name}" localSheetId="{index}">{text}</definedName>')
        workbook = compile_element_pattern("definedNames").sub("", workbook)
        end = max(match.end() for match in _DEFINED_NAMES_PREDECESSOR.finditer(workbook))
        names = f"<definedNames>{''.join(elements)}</definedNames>"
        self._write_part("/workbook.xml", workbook[:end] + names + workbook[end:])

    def dump(self) -> bytes:
        """Return the bytes of the edited workbook. It has no macros, which the extension .xlsx forbids."""
        self._remove_part("vbaProject.bin")
        content_types = self._read_part("[Content_Types].xml")
        main_type = r"application/vnd[\w.-]+\.(macroEnabled|template)\.main\+xml"
        self._write_part(
            "[Content_Types].xml", re.sub(main_type, f"{_CONTENT_TYPE}.sheet.main+xml", content_types)
        )
        return _compress(self.parts)

    def _get_sheet_index(self, sheet: str) -> int:
        workbook = ElementTree.fromstring(self.parts[self._find_path("/workbook.xml")])
        return [element.get("name") for element in workbook.iterfind("{*}sheets/{*}sheet")].index(sheet)

    def _get_relationships_path(self, sheet: str) -> str:
        directory, file_name = posixpath.split(self._sheet_paths[sheet])
        return f"{directory}/_rels/{file_name}.rels"

    def _parse_relationships(self, sheet: str) -> list[ElementTree.Element]:
        xml = self.parts.get(self._get_relationships_path(sheet))
        return list(ElementTree.fromstring(xml)) if xml else []

    def _declare_part(self, path: str, content_type: str) -> None:
        override = f'<Override PartName="/{path}" ContentType="{content_type}"/>'
        self._append_child("[Content_Types].xml", "Types", override)

    def _find_path(self, suffix: str) -> str:
        path = self._package.find_path(suffix)
        assert path is not None
        return path

    def _read_part(self, suffix: str) -> str:
        """Return the part whose path ends in `suffix`, with its main namespace as the default one."""
        xml = self.parts[self._find_path(suffix)].decode("utf-8-sig")
        if match := _ROOT_PREFIX.search(xml):
            xml = re.sub(rf"(</?){match[1]}:", r"\1", xml).replace(f"xmlns:{match[1]}=", "xmlns=")
        return xml

    def _write_part(self, suffix: str, xml: str) -> None:
        self.parts[self._find_path(suffix)] = xml.encode()

    def _append_child(self, suffix: str, parent_tag: str, element: str) -> None:
        end_tag = f"</{parent_tag}>"
        self._write_part(suffix, self._read_part(suffix).replace(end_tag, element + end_tag))

    def _remove_part(self, file_name: str) -> None:
        """Remove the part `file_name`, if there is one, and the workbook's references to it."""
        if self.parts.pop(self._package.find_path(f"/{file_name}") or "", None) is not None:
            reference = re.compile(rf'<(?:Override|Relationship)\s[^>]*{re.escape(file_name)}"[^>]*/>')
            for suffix in ("[Content_Types].xml", "/workbook.xml.rels"):
                self._write_part(suffix, reference.sub("", self._read_part(suffix)))


def _compress(parts: Mapping[str, bytes]) -> bytes:
    """Return the zip archive of `parts`. Its entries have no time, so equal parts give equal bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in parts.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, COMPRESSION_LEVEL)
    return buffer.getvalue()
