"""A picture as real pixels where the terminal can draw them, and otherwise as coloured half blocks."""

from __future__ import annotations

import contextlib
import functools
import io
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import App, ComposeResult
from textual.containers import Container, Vertical
from textual.strip import Strip

from playground.sessions import attachments
from playground.sessions import events as ev
from playground.tui.driver import TerminalDriver
from playground.tui.theme import Palette
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.styled_text import wrapped

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
"""Pillow hands some others to outside programs."""
_MOST_PIXELS = 50_000_000
_KEPT = 600
_KEPT_FOR_PIXELS = 1_600


def picture_lines(attachment: ev.Attachment, width: int, height: int, colours: Palette) -> list[Strip]:
    """The picture, if it is one, over a line that says what it is. With no height, only that line."""
    facts, strips = [attachments.summary(attachment)], []
    try:
        if attachment.media_type.startswith("image/"):
            image, size = _decoded(attachment)
            facts.insert(0, "{} × {}".format(*size))
            strips = _blocks(image, width, height) if height else []
    except FileNotFoundError:
        facts.append("its file is missing or changed")
    except Exception:  # Pillow has many ways to refuse a damaged file
        facts.append("it cannot be drawn")
    return strips + wrapped(Text(" · ".join([*facts, "O opens it"]), colours.muted), width, colours)


@functools.lru_cache(16)
def _decoded(attachment: ev.Attachment, side: int = _KEPT) -> tuple[Image, tuple[int, int]]:
    from PIL import Image, ImageOps

    if (data := attachments.content(attachment)) is None:
        raise FileNotFoundError(attachment.file)
    opened = Image.open(io.BytesIO(data), formats=_FORMATS)
    size = opened.size
    if size[0] * size[1] > _MOST_PIXELS:
        raise ValueError("too many pixels")
    opened.thumbnail((side, side))
    image = ImageOps.exif_transpose(opened).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"), size


def _blocks(image: Image, width: int, height: int) -> list[Strip]:
    from PIL.Image import Resampling

    scale = min(width / image.width, height * 2 / image.height, 2)
    columns, rows = max(round(image.width * scale), 1), max(round(image.height * scale / 2), 1)
    data = image.resize((columns, rows * 2), Resampling.BOX).tobytes()
    pixels = [data[start : start + 3] for start in range(0, len(data), 3)]
    lines = [pixels[start : start + columns] for start in range(0, len(pixels), columns)]
    return [Strip(list(map(_block, *lines[top : top + 2]))).simplify() for top in range(0, rows * 2, 2)]


@functools.lru_cache(4096)
def _block(upper: bytes, lower: bytes) -> Segment:
    return Segment(" " if upper == lower else "▀", Style.from_color(Color.from_rgb(*upper), Color.from_rgb(*lower)))


@functools.cache
def _pixel_widget(app: App[Any]) -> Any:
    """The library's widget for this terminal's graphics, or None. Importing the library asks the terminal."""
    driver, prints_the_question = app._driver, os.getenv("TERM_PROGRAM") == "Apple_Terminal"
    if prints_the_question or not isinstance(driver, TerminalDriver):
        return None
    with driver.input_handed_over(), contextlib.suppress(Exception):  # an answer that makes no sense
        from textual_image import renderable, widget

        return widget.Image if renderable.Image in (renderable.SixelImage, renderable.TGPImage) else None
    return None


class PictureView(Vertical, can_focus=True):
    DEFAULT_CSS = """
    PictureView > #pixels { height: 1fr; }
    PictureView > #pixels > * { width: auto; height: auto; }
    """

    def __init__(self, attachment: ev.Attachment, as_blocks: bool = False) -> None:
        super().__init__()
        self.as_blocks = as_blocks
        self.attachment = attachment
        self.position = self.value = attachment.file

    def compose(self) -> ComposeResult:
        pixels = None
        if not self.as_blocks and self.attachment.media_type.startswith("image/") and (kind := _pixel_widget(self.app)):
            with contextlib.suppress(Exception):  # the line under it says what is wrong
                pixels = kind(_decoded(self.attachment, _KEPT_FOR_PIXELS)[0])

        def draw(width: int, colours: Palette) -> list[Strip]:
            return picture_lines(self.attachment, width, 0 if pixels else max(self.size.height - 1, 8), colours)

        lines = DrawingView(draw)
        lines.can_focus, lines.styles.height = False, 1 if pixels else "1fr"
        yield from [Container(pixels, id="pixels"), lines] if pixels else [lines]

    def find(self, query: str) -> Iterator[None]:
        return iter(())

    def reveal(self, match: Any) -> None:
        """A picture has no matches."""
