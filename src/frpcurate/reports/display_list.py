"""Record a figure's drawing operations once, and replay them into each file format.

Laying out ticks and text is most of the cost of `Figure.savefig`, which repeats it for every format.
"""

import io
from collections.abc import Mapping
from copy import copy
from functools import lru_cache
from typing import Any, NamedTuple, override

from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextToPath
from matplotlib.transforms import Transform

# SVG and PDF both use points as their unit, so one recording at this resolution serves both.
POINTS_PER_INCH = 72
MAX_CACHED_TEXT_METRICS = 4096
# The PDF renderer takes only the font features from a text artist. It would embed the font a second time
# for any ligature.
_TEXT_WITHOUT_LIGATURES = Text(fontfeatures=["-liga"])


class _Operation(NamedTuple):
    """A call of the renderer's method `name`, with the graphics context and the further arguments."""

    name: str
    context: GraphicsContextBase
    arguments: tuple[Any, ...]


class RecordingRenderer(RendererBase):
    """A renderer that stores its calls in `operations`. It records paths, markers and text, not images."""

    def __init__(self) -> None:
        super().__init__()
        self.operations: list[_Operation] = []

    @override
    def draw_path(
        self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None
    ) -> None:
        self._record_call("draw_path", gc, path, transform.frozen(), rgbFace)

    @override
    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        self._record_call(
            "draw_markers", gc, marker_path, marker_trans.frozen(), path, trans.frozen(), rgbFace
        )

    @override
    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        self._record_call("draw_text", gc, x, y, s, prop, angle, ismath, mtext)

    @override
    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _measure_text(s, prop, ismath)

    @override
    def flipy(self) -> bool:
        return False

    def _record_call(self, name: str, context: GraphicsContextBase, *arguments: Any) -> None:
        # Artists reuse one graphics context for several calls, so it is copied.
        self.operations.append(_Operation(name, copy(context), arguments))


class RecordingCanvas(FigureCanvasBase):
    """A canvas whose renderer measures text for the layout engine, and records the drawing."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self._renderer = RecordingRenderer()

    def get_renderer(self) -> RecordingRenderer:
        """Return the renderer of this canvas."""
        return self._renderer


class DisplayList(Artist):
    """The recorded drawing of a figure, on a page of `width` by `height` inches."""

    def __init__(self, figure: Figure, width: float, height: float) -> None:
        """Lay out and record `figure`, whose lower left corner is that of the page."""
        super().__init__()
        renderer = RecordingCanvas(figure).get_renderer()
        figure.draw(renderer)
        self._operations = renderer.operations
        self._page = Figure(figsize=(width, height), dpi=POINTS_PER_INCH)
        self._page.add_artist(self)

    def export(self, file_format: str, metadata: Mapping[str, str | None]) -> bytes:
        """Return the page as a file in the vector format `file_format`, with `metadata`."""
        buffer = io.BytesIO()
        self._page.savefig(buffer, format=file_format, metadata=dict(metadata))
        return buffer.getvalue()

    @override
    def draw(self, renderer: RendererBase) -> None:
        for name, recorded_context, arguments in self._operations:
            context = renderer.new_gc()
            context.copy_properties(recorded_context)
            if name == "draw_text":
                _replay_text(renderer, context, *arguments)
            else:
                getattr(renderer, name)(context, *arguments)
            context.restore()


def _replay_text(
    renderer: RendererBase,
    context: GraphicsContextBase,
    x: float,
    y: float,
    text: str,
    font: FontProperties,
    angle: float,
    is_math: bool,
    artist: Text | None,
) -> None:
    """Draw `text` with `renderer`: that of SVG, whose y axis points down, or else that of PDF."""
    if renderer.flipy():
        _, page_height = renderer.get_canvas_width_height()
        renderer.draw_text(context, x, page_height - y, text, font, angle, is_math, artist)
    else:
        renderer.draw_text(context, x, y, text, font, angle, is_math, _TEXT_WITHOUT_LIGATURES)


@lru_cache(MAX_CACHED_TEXT_METRICS)
def _measure_text(text: str, font: FontProperties, is_math: bool) -> tuple[float, float, float]:
    """Return the width, height and descent of `text` in points. Tick labels recur in every figure."""
    return TextToPath().get_text_width_height_descent(text, font, is_math)
