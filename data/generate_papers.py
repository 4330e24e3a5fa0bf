"""Generate the synthetic papers of four studies of shear-b.csv, in `data/papers/`.

Each paper has another table layout. Where shear-a.xlsx gives a beam another result, the paper prints that
one, so the check finds transcription errors in shear-b.csv. The tests build their PDF files with `PdfPage`.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

import frpcurate as fc

DATA_DIRECTORY = Path(__file__).parent
PAGE_SIZE = (595, 842)
MARGIN = 50
FONT_SIZE = 9
LINE_HEIGHT = 13
# The paper's header for each column of shear-b.csv that it prints.
HEADERS = {
    "b_w (mm)": "bw\n(mm)",
    "d (mm)": "d\n(mm)",
    "a/d": "a/d",
    "fc (MPa)": "fc\n(MPa)",
    "t_f (mm)": "tf\n(mm)",
    "beta (deg)": "Angle",
    "V_f (kN)": "Vf\n(kN)",
}
LAYOUTS = ("plain", "transposed", "rotated", "decimal-comma")
ROW_COUNT_RANGE = (4, 8)

_FONTS = (
    "<< /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> "
    "/F2 << /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts "
    "[<< /Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /CIDSystemInfo "
    "<< /Registry (Adobe) /Ordering (GB1) /Supplement 4 >> /W [1 95 500] >>] >> >>"
)


class PdfPage:
    """A page that is filled from the top. If `is_rotated`, its text runs from the bottom upwards."""

    def __init__(self, *, is_rotated: bool = False) -> None:
        self.commands = [f"0 1 -1 0 {PAGE_SIZE[0]} 0 cm"] if is_rotated else []
        self._y = PAGE_SIZE[0 if is_rotated else 1] - MARGIN

    def add_lines(self, *lines: str) -> PdfPage:
        """Add `lines` of text, and a blank line."""
        for line in lines:
            self._draw_text(line, MARGIN, self._y)
            self._y -= LINE_HEIGHT
        self._y -= LINE_HEIGHT
        return self

    def add_table(
        self, rows: Sequence[Sequence[object]], caption: str = "", column_width: int = 55
    ) -> PdfPage:
        """Add a table of `rows`, with a first column of double width. A cell may have several lines."""
        if caption:
            self.add_lines(caption)
        for row in rows:
            cells = [str(cell).split("\n") for cell in row]
            for index, lines in enumerate(cells):
                x = MARGIN + (index + 1) * column_width if index else MARGIN
                for line_index, line in enumerate(lines):
                    self._draw_text(line, x, self._y - line_index * LINE_HEIGHT)
            self._y -= LINE_HEIGHT * max(map(len, cells))
        self._y -= 2 * LINE_HEIGHT
        return self

    def _draw_text(self, text: str, x: float, y: float) -> None:
        is_chinese = any(character >= "\u3000" for character in text)
        font, encoding = ("F2", "utf-16-be") if is_chinese else ("F1", "cp1252")
        self.commands.append(f"BT /{font} {FONT_SIZE} Tf {x} {y} Td <{text.encode(encoding).hex()}> Tj ET")


def build_pdf(pages: Sequence[PdfPage], trailer_entries: str = "") -> bytes:
    """Return a PDF file of `pages`. The same pages give the same bytes."""
    references = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{references}] >>",
        _FONTS,
    ]
    for page in pages:
        content = "\n".join(page.commands)
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {PAGE_SIZE[0]} {PAGE_SIZE[1]}] "
            f"/Resources << /Font 3 0 R >> /Contents {len(objects) + 2} 0 R >>"
        )
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    text = "%PDF-1.4\n"
    cross_references = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, start=1):
        cross_references += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = (
        f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer_entries}>>\nstartxref\n{len(text)}\n"
    )
    return f"{text}{cross_references}{trailer}%%EOF\n".encode("ascii")


def read_beams() -> pd.DataFrame:
    """Return the text of shear-b.csv, with the result of shear-a.xlsx, if it differs, as `other_result`."""
    beams = pd.read_csv(DATA_DIRECTORY / "shear-b.csv", skiprows=1, dtype=str).replace("/", "-")
    beams["Authors"] = beams["Authors"].ffill()
    first_data_row = 3
    truth = json.loads((DATA_DIRECTORY / "shear-truth.json").read_text())
    results = fc.audit(fc.example("shear-a"), rules="shear-a").table.set_index("row")["Vf"]
    other_results = pd.Series(
        {
            b_row - first_data_row: f"{results[int(a_row)]:g}"
            for a_row, b_row in truth["shared"]["b_row_of_a_row"].items()
        }
    ).reindex(beams.index)
    return beams.assign(other_result=other_results.where(other_results != beams["V_f (kN)"]))


def build_paper(citation: str, beams: pd.DataFrame, layout: str) -> bytes:
    """Return the paper of `citation`, which prints `beams` in one of `LAYOUTS`."""
    beams = beams.assign(**{"V_f (kN)": beams["other_result"].fillna(beams["V_f (kN)"])})
    rows = [["Beam", *HEADERS.values()], *beams[["Beam ID", *HEADERS]].to_numpy().tolist()]
    if layout == "transposed":
        rows = [[cell.replace("\n", " ") for cell in column] for column in zip(*rows, strict=True)]
    elif layout == "rotated":
        rows = [[row[0], f"{row[1]}/{row[2]}", *row[3:]] for row in rows]
        rows[0][1] = "bw/d\n(mm)"
    elif layout == "decimal-comma":
        rows[1:] = [[row[0], *(cell.replace(".", ",") for cell in row[1:])] for row in rows[1:]]
    first_beam = beams.iloc[0]
    modulus = float(first_beam["E_f (MPa)"]) / 1000
    front_page = PdfPage().add_lines("Tests of beams strengthened in shear with bonded composites", citation)
    front_page.add_lines(
        "SYNTHETIC PAPER: made up by data/generate_papers.py. These are not real tests.",
        f"The composite had a tensile strength of {first_beam['f_fu (MPa)']} MPa.",
        f"Its elastic modulus was {modulus:g} GPa. The results are on the next page.",
    )
    table_page = PdfPage(is_rotated=layout == "rotated").add_table(rows, "Table 1. Beams and results", 48)
    return build_pdf([front_page, table_page])


def generate_papers(output_directory: Path) -> None:
    """Write one paper for each of `LAYOUTS` into `output_directory`."""
    min_row_count, max_row_count = ROW_COUNT_RANGE
    studies = [
        (citation, beams)
        for citation, beams in read_beams().groupby("Authors", sort=False)
        if min_row_count <= len(beams) <= max_row_count
    ]
    studies.sort(key=lambda study: study[1]["other_result"].isna().all())
    output_directory.mkdir(parents=True, exist_ok=True)
    for number, (layout, (citation, beams)) in enumerate(zip(LAYOUTS, studies, strict=False), start=1):
        (output_directory / f"paper-{number}.pdf").write_bytes(build_paper(citation, beams, layout))


if __name__ == "__main__":
    generate_papers(DATA_DIRECTORY / "papers")
