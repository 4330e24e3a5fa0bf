"""Images of a part of a page, with one value marked."""

import io

import pypdfium2 as pdfium
lazy from PIL import Image, ImageDraw

from frpcurate.readers.pdf.pages import Box, rotate_to_upright

PIXELS_PER_POINT = 2.0
MAX_PAGE_SIDE_PIXELS = 3000
REGION_MARGIN_POINTS = 8.0
MARK_MARGIN_POINTS = 2.5
MARK_COLOR = (200, 30, 30)
MARK_WIDTH_PIXELS = 2
PALETTE_SIZE = 16


def render_crop(page: pdfium.PdfPage, region: Box, mark: Box, quarter_turns: int) -> bytes:
    """Return a PNG image of `region` of `page`, upright, with a frame around `mark`."""
    scale = min(PIXELS_PER_POINT, MAX_PAGE_SIDE_PIXELS / max(page.get_size()))
    bitmap = page.render(scale=scale, rotation=(90 * quarter_turns - page.get_rotation()) % 360)
    converter = bitmap.get_posconv(page)

    def convert_to_pixels(box: Box, margin: float) -> tuple[int, int, int, int]:
        left, top = converter.to_bitmap(
            *rotate_to_upright(box.left - margin, box.top - margin, quarter_turns)
        )
        right, bottom = converter.to_bitmap(
            *rotate_to_upright(box.right + margin, box.bottom + margin, quarter_turns)
        )
        left = min(max(left, 0), bitmap.width - 1)
        top = min(max(top, 0), bitmap.height - 1)
        return left, top, max(min(right, bitmap.width), left + 1), max(min(bottom, bitmap.height), top + 1)

    image = bitmap.to_pil().convert("RGB")
    frame = convert_to_pixels(mark, MARK_MARGIN_POINTS)
    ImageDraw.Draw(image).rectangle(frame, outline=MARK_COLOR, width=MARK_WIDTH_PIXELS)
    crop = image.crop(convert_to_pixels(region, REGION_MARGIN_POINTS))
    output = io.BytesIO()
    crop.quantize(PALETTE_SIZE, Image.Quantize.FASTOCTREE).save(output, "PNG")
    return output.getvalue()
