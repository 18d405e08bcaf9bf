"""Reading a program's requests. Most repeat an earlier one and add to it, so only the new text is parsed."""

from __future__ import annotations

import bisect
import json
import re
from collections import deque
from typing import NamedTuple

from playground.traffic.formats.base import Format
from playground.traffic.request import Request
from playground.traffic.turns import Json

_REMEMBERED = 8
"""Conversations that take turns."""
_GAP = re.compile(r"[\s,:]*")
_decoder = json.JSONDecoder()


class _Seen(NamedTuple):
    """`ends` has the place in `text` at which the conversation's list opens, and then where each item ends."""

    text: str
    ends: list[int]
    request: Request

    def items_shared_with(self, text: str) -> int:
        if text.startswith(self.text[: self.ends[-1]]):  # as it nearly always does
            return len(self.ends) - 1
        return bisect.bisect(self.ends, False, key=lambda end: not text.startswith(self.text[:end])) - 1


class RequestReader:
    def __init__(self) -> None:
        self._recent: deque[_Seen] = deque(maxlen=_REMEMBERED)

    def read(self, url: str, text: str, known: Format | None) -> tuple[Json, Request | None]:
        """Return the body, which is empty unless it is a JSON object, and what `Request.read` makes of it."""
        shares = [(each.items_shared_with(text), each) for each in self._recent if each.request.url == url]
        shared, earlier = max(shares, key=lambda pair: pair[0], default=(0, None))
        if earlier and shared > 0 and (body := _extended(earlier, shared, text)):
            request = Request.read(url, body, known, earlier.request)
            if request and request.format.history == earlier.request.format.history:
                if shared == len(earlier.ends) - 1:
                    self._recent.remove(earlier)
                self._recent.append(_Seen(text, _item_ends(text, earlier.ends[: shared + 1]), request))
            return body, request
        request = Request.read(url, body := _object_in(text), known)
        if request and (start := _list_start(text, request.format.history)):
            self._recent.append(_Seen(text, _item_ends(text, [start]), request))
        return body, request


def _object_in(text: str) -> Json:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _extended(earlier: _Seen, shared: int, text: str) -> Json:
    """Parse it with one marker for all of the shared items. Empty if the marker does not come out whole."""
    member, marker = earlier.request.format.history, f"shared {id(earlier)}"
    body = _object_in(f'{text[: earlier.ends[0]]}"{marker}"{text[earlier.ends[shared] :]}')
    if not (isinstance(items := body.get(member), list) and items[:1] == [marker]):
        return {}
    items[:1] = earlier.request.body[member][:shared]
    return body


def _after_gap(text: str, place: int) -> int:
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _list_start(text: str, member: str) -> int:
    """Where the items of a list in a valid JSON object begin. It is 0 unless just one member has that name."""
    starts, place = [], text.index("{") + 1
    while text[place := _after_gap(text, place)] != "}":
        name, place = _decoder.raw_decode(text, place)
        start = _after_gap(text, place)
        _, place = _decoder.raw_decode(text, start)
        starts += [start] * (name == member)
    return starts[0] + 1 if len(starts) == 1 and text[starts[0]] == "[" else 0


def _item_ends(text: str, ends: list[int]) -> list[int]:
    """Add the remaining ones, in valid JSON."""
    while text[place := _after_gap(text, ends[-1])] != "]":
        ends.append(_decoder.raw_decode(text, place)[1])
    return ends
