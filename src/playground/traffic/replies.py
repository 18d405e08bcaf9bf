"""A model's reply as it arrives: what it adds up to, and what a program may see before its calls are decided."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection
from typing import Any

from playground.ipc.signs import SIGN_OF_A_CALL
from playground.traffic import formats, streams
from playground.traffic.formats.base import Format
from playground.traffic.streams import Piece, Splitter
from playground.traffic.turns import MALFORMED, Json, Reply, Result, as_list


class IncomingReply:
    """Text passes at once. Everything from the first sign of a call is held. No input makes it raise.

    Attributes:
        format: The one given, until the reply's own shape says otherwise.
        whole: The reply so far, as it would be sent unstreamed.
        passed: The bytes that `feed` has let through. `held` has all the others.
        is_streamed: The program gets it while it arrives.
    """

    def __init__(self, format: Format, content_type: str, tool_names: Collection[str] = ()) -> None:
        self.format, self.content_type, self._tool_names = format, content_type, tool_names
        self.whole: Json = {}
        self.passed, self.held = bytearray(), bytearray()
        self._splitter = Splitter(content_type)
        self._document: Any = None
        self.is_streamed = self.is_recognised = self._has_sign = self._is_misread = False

    @classmethod
    def of(cls, format: Format, content_type: str, data: bytes, tool_names: Collection[str] = ()) -> IncomingReply:
        incoming = cls(format, content_type, tool_names)
        incoming.end(data)
        return incoming

    def feed(self, data: bytes) -> bytes:
        """Returns the bytes that hold no part of a call."""
        start, self.is_streamed = len(self.passed), True
        for piece in self._splitter.feed(data):
            self._add(piece)
            if self.held or self._has_sign or self._has_calls():
                self.held += piece.data
            else:
                self.passed += piece.data
        return bytes(self.passed[start:])

    def end(self, data: bytes = b"") -> None:
        """Take the last bytes, which are all held."""
        for piece in self._splitter.feed(data) + self._splitter.end():
            self._add(piece)
            self.held += piece.data

    def drop_calls(self) -> None:
        with contextlib.suppress(*MALFORMED):
            self.whole = self.format.changed(self.whole, dict.fromkeys(range(len(self.reply.calls))))

    def _add(self, piece: Piece) -> None:
        has_sign = bool(SIGN_OF_A_CALL.search(piece.data))
        self._has_sign |= has_sign
        is_document = self._splitter.framing == "document"
        if is_document:
            self._document = piece.data.decode("utf-8", "replace") if piece.value is None else piece.value
        try:
            if is_document and isinstance(piece.value, dict):
                self._recognise(piece.value)
                self.whole = piece.value
                return
            for event in piece.value if isinstance(piece.value, list) else [piece.value]:  # Gemini can stream a list
                if isinstance(event, dict):
                    self._recognise(event)
                    self.format.merge(
                        self.whole, json.loads(json.dumps(event)) if is_document else event, self._tool_names
                    )
        except MALFORMED:
            self._is_misread |= has_sign

    def _recognise(self, data: Json) -> None:
        if not self.is_recognised and (found := formats.of_reply(data)):
            self.format, self.is_recognised = found, True

    def _has_calls(self) -> bool:
        try:
            return bool(self.format.calls(self.whole))
        except MALFORMED:
            self._is_misread = True
            return True

    @property
    def reply(self) -> Reply:
        try:
            return self.format.reply(self.whole)
        except MALFORMED:
            self._is_misread |= self._has_sign
            return Reply()

    @property
    def is_unreadable(self) -> bool:
        """Whether it may hold a call that `reply` lacks."""
        read = self.reply
        return self._is_misread or (self._has_sign and not (read.calls or read.hosted or self.is_pending))

    @property
    def is_pending(self) -> bool:
        return self._splitter.framing == "document" and self.format.is_pending(self.whole)

    @property
    def body(self) -> Any:
        """What is stored. A stream is kept as its whole, since masking would miss a secret split between events."""
        return self.whole if self._document is None else self._document

    @property
    def stored_type(self) -> str:
        """The content type, corrected if the server did not label its stream."""
        is_labelled = streams.framing_of(self.content_type) == self._splitter.framing
        return (
            self.content_type
            if is_labelled
            else {"sse": "text/event-stream"}.get(self._splitter.framing, "application/x-ndjson")
        )

    def sent(self) -> Json | None:
        """What `passed` adds up to, or None if that is nothing."""
        return IncomingReply.of(self.format, self.stored_type, bytes(self.passed), self._tool_names).whole or None

    def encode(self, whole: Json, sent: Json | None = None) -> bytes:
        """Another reply, in the form that this one came in."""
        return encode(self.format, self.stored_type, [whole] if isinstance(self._document, list) else whole, sent)


def encode(format: Format, content_type: str, body: Any, sent: Json | None = None) -> bytes:
    """A stored or changed reply as bytes. With `sent`, they continue a stream that has delivered that so far."""
    framing = streams.framing_of(content_type)
    if framing != "document" and isinstance(body, dict):
        return streams.encode(framing, format.stream(body, sent))
    return (body if isinstance(body, str) else json.dumps(body)).encode("utf-8", "replace")


def is_history(data: Any) -> bool:
    """Whether a listing from a provider only looks back: it holds the result of each call in it."""
    open_calls: set[Any] = set()
    answered: set[Any] = set()
    for item in as_list(data.get("data") or data.get("entries")) if isinstance(data, dict) else []:
        with contextlib.suppress(*MALFORMED):
            known = formats.of_item(item)
            for turn in known.turns(item) if known else ():
                open_calls |= {call.id for call in turn.calls} if isinstance(turn, Reply) else set()
                answered |= {turn.id} if isinstance(turn, Result) else set()
    return bool(open_calls) and open_calls <= answered
