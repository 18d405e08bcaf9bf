"""A Python value as a call's result: JSON, with its pictures and files set apart. It needs no worker."""

from __future__ import annotations

import base64
import contextlib
import io
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from playground.authoring import media_types
from playground.authoring.values import Converter
from playground.ipc.outcome import MAX_ATTACHED_BYTES, AttachmentData, Outcome
from playground.worker.execution.media import Media, media_in_block, media_in_text, media_of

_MOST_NOTES = 10
_PLAIN = {int, float, bool, type(None), list, tuple}
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}", re.ASCII)
_TEXT_TYPE = re.compile(r"text/|application/(octet-stream|json|xml|.*yaml)|.*\+(xml|json)")


class WithText(NamedTuple):
    """A structured result, and text that came beside it and says something else."""

    value: Any
    text: str


def outcome_of(value: Any, max_bytes: float = math.inf, max_items: float = math.inf, consume: bool = True) -> Outcome:
    """With `result`, `result_text`, `attachments` and `notes`. Raises `TooLarge`.

    With `consume` off, iterators, files and queries are named and left for their owner to read.
    """
    converter = ResultConverter(max_bytes, max_items, consume=consume)
    value, text = value if isinstance(value, WithText) else (value, "")
    result = converter.convert(value)
    attachments, notes = list(converter.attachments.values()), list(converter.notes)[:_MOST_NOTES]
    return Outcome(result=result, result_text=converter.convert(text), attachments=attachments, notes=notes)


class _Marked(str):
    """Text that remembers what it stands for, so that a value can be converted early and again at the end."""

    media: Media | None = None
    note = ""


class ResultConverter(Converter):
    def __init__(self, max_bytes: float, max_items: float, early: bool = False, consume: bool = True) -> None:
        super().__init__(max_bytes, consume=consume, items=max_items)
        self.attachments: dict[str, AttachmentData] = {}
        self.notes: dict[str, None] = {}
        self._early = early
        self._attached = 0

    def convert(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return super().convert(value)
        if kind is _Marked:
            return self._attach(value.media) if value.media else self._noted(str.__str__(value), value.note)
        if kind is str:
            media = media_in_text(value) if len(value) > 20 else None
        elif kind is dict:
            media = None
            if found := media_in_block(value):
                value = {**value, found[0]: _marked("", media=found[1])}
        else:
            media = value if kind is Media else media_of(value)
        return self._attach(media) if media else super().convert(value)

    def _attach(self, media: Media) -> str:
        data, declared = media.data, (media.declared or "").partition(";")[0].strip().lower()
        kind = media_types.sniff(data) or (declared if _MEDIA_TYPE.fullmatch(declared) else media_types.UNKNOWN)
        if _TEXT_TYPE.match(kind):  # as text, a model can read it and masking reaches it
            with contextlib.suppress(UnicodeDecodeError):
                if b"\0" not in data:
                    return str(super().convert(data.decode()))
        name = f"{media_types.digest(data)}.{media_types.suffix(kind)}"
        text = media_types.placeholder(name, kind, len(data))
        if name not in self.attachments:
            if self._attached + len(data) > MAX_ATTACHED_BYTES:
                note = f"{name} was not kept: a call's attachments may have {MAX_ATTACHED_BYTES:,} bytes in all."
                return self._noted(f"{text[:-1]}, too large to keep]", note)
            self._attached += len(data)
            encoded = base64.b64encode(data).decode()
            self.attachments[name] = {"name": name, "media_type": kind, "bytes": len(data), "data": encoded}
        self._spend(len(text))
        return _marked(text, media=media) if self._early else text

    def _noted(self, text: str, note: str) -> str:
        self.notes[note] = None
        text = super().convert(text)
        return _marked(text, note=note) if self._early else text

    def _as_text(self, value: Any) -> Any:
        note = f"A value of type {type(value).__name__} has no JSON form, so only its text was kept."
        return _marked(super()._as_text(value), note=note)

    def _model(self, model: Any) -> Any:
        """Pydantic would write bytes as text, and another library's picture not at all."""
        if _holds_media(model):
            fields = type(model).model_fields
            return {name: item for name, item in model if not getattr(fields.get(name), "exclude", False)}
        return super()._model(model)

    def _file(self, file: Any) -> Any:
        content = super()._file(file)
        is_binary = isinstance(content, bytes) and not isinstance(file, io.TextIOBase)
        return Media(content, media_types.UNKNOWN) if is_binary else content


def _marked(text: str, media: Media | None = None, note: str = "") -> _Marked:
    marked = _Marked(text)
    marked.media, marked.note = media, note
    return marked


def _holds_media(value: Any, depth: int = 0) -> bool:
    if depth > 6 or type(value) in (str, int, float, bool, type(None)):
        return False
    if isinstance(value, Mapping):
        inner = value.values()
    elif isinstance(value, (list, tuple)):
        inner = value  # type: ignore[assignment]
    elif depth and media_of(value):
        return True
    else:
        inner = vars(value).values() if hasattr(type(value), "model_fields") else {}.values()
    return any(_holds_media(item, depth + 1) for item in inner)
