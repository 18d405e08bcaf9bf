"""A request to a model, read in its provider's format."""

from __future__ import annotations

import operator
import re
from urllib.parse import unquote, urlsplit

from playground.sessions import events as ev
from playground.sessions import recorded_requests
from playground.traffic import formats
from playground.traffic.formats.base import Format
from playground.traffic.turns import MALFORMED, Json, Reply, Result, Said, Turn, fingerprint

_PROVIDERS_HOSTS = ("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "localhost:11434")
_ENDPOINT = re.compile(
    r"(/v1/messages|/models?/.*|/chat/completions|/responses|/api/chat|/v2/chat|/v1\w*/interactions)$"
)
_TOKEN_LIMITS = (
    "max_completion_tokens",
    "max_tokens",
    "max_output_tokens",
    "maxOutputTokens",
    "maxTokens",
    "num_predict",
)


class Request:
    """The constructor raises one of `MALFORMED` if the body does not fit the format.

    Args:
        earlier: One whose first items may be the very same objects. Those are not read again.

    Attributes:
        turns: The conversation, without the system prompt.
        spans: For each turn, the range of `items` that it was read from.
        turn_prints: The fingerprint of each turn.
        item_prints: That of each item.
    """

    def __init__(self, url: str, format: Format, body: Json, earlier: Request | None = None) -> None:
        self.url, self.format, self.body = url, format, body
        self.items = format.items(body)
        self.tools = {spec.name: spec for spec in format.tools(body)}
        self.previous, self.thread = format.previous(body), format.thread(url, body)
        self.turns: list[Turn] = []
        self.spans: list[range] = []
        self.turn_prints: list[int] = []
        self.item_prints: list[int] = []
        self._system_texts: list[tuple[int, str]] = []
        if earlier and earlier.format is format:
            self._take_over(earlier)
        for place in range(len(self.item_prints), len(self.items)):
            self._read_item(place)
        self.turn_prints += map(fingerprint, self.turns[len(self.turn_prints) :])
        self.system = "\n\n".join(filter(None, [format.system(body), *(text for _, text in self._system_texts)]))

    def _take_over(self, earlier: Request) -> None:
        items = [*map(operator.is_, self.items, earlier.items), False].index(False)
        turns = len(earlier.turns)
        while turns and earlier.spans[turns - 1].stop > items:
            turns -= 1
            items = min(items, earlier.spans[turns].start)
        self.turns, self.spans = earlier.turns[:turns], earlier.spans[:turns]
        self.turn_prints = earlier.turn_prints[: max(0, turns - 1)]  # the last reply may grow by the next item
        self.item_prints = earlier.item_prints[:items]
        self._system_texts = [each for each in earlier._system_texts if each[0] < items]

    def _read_item(self, place: int) -> None:
        self.item_prints.append(recorded_requests.fingerprint(self.items[place]))
        for turn in self.format.turns(self.items[place]):
            if isinstance(turn, Said) and turn.role == "system":
                self._system_texts.append((place, turn.text))
            elif isinstance(turn, Reply) and self.turns and isinstance(last := self.turns[-1], Reply):
                self.turns[-1] = Reply.joined([last, turn])
                self.spans[-1] = range(self.spans[-1].start, place + 1)
            else:
                self.turns.append(turn)
                self.spans.append(range(place, place + 1))

    @classmethod
    def read(cls, url: str, body: Json, known: Format | None = None, earlier: Request | None = None) -> Request | None:
        """None if it is in no format that can be read. `known` is the format that the address has replied in."""
        try:
            format = formats.of_request(url, body)
            if format and known and format.history == known.history:
                format = known
            return cls(url, format, body, earlier) if format else None
        except MALFORMED:
            return None

    def with_body(self, body: Json, url: str = "") -> Request:
        return Request(url or self.url, self.format, body, self)

    def in_format(self, format: Format) -> Request:
        """A reply may show that its request is in another format than it seemed."""
        return (
            self
            if format is self.format or format.history != self.format.history
            else Request(self.url, format, self.body)
        )

    @property
    def is_streamed(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def new_turns(self) -> list[Turn]:
        """The turns since the model last spoke."""
        start = next((n for n in range(len(self.turns), 0, -1) if isinstance(self.turns[n - 1], Reply)), 0)
        return self.turns[start:]

    @property
    def new_results(self) -> list[Result]:
        return [turn for turn in self.new_turns if isinstance(turn, Result)]

    def config(self, withheld: tuple[str, ...]) -> ev.ModelConfig:
        address = urlsplit(self.url)
        in_url = re.search(r"/(?:models?|deployments|endpoints)/([^/:]+)", address.path)
        options = dict(self.body)
        for name in "generationConfig", "inferenceConfig", "options":
            options |= given if isinstance(given := self.body.get(name), dict) else {}
        temperature, limit = options.get("temperature"), next(filter(None, map(options.get, _TOKEN_LIMITS)), None)
        return ev.ModelConfig(
            model=f"{self.format.provider}/{self.body.get('model') or (unquote(in_url[1]) if in_url else 'unnamed')}",
            api_base=None if address.netloc in _PROVIDERS_HOSTS else _ENDPOINT.sub("", self.url),
            system=self.system,
            temperature=float(temperature) if isinstance(temperature, int | float) and abs(temperature) < 1e9 else None,
            max_tokens=limit if type(limit) is int else None,
            withheld=withheld,
        )
