"""The model picker."""

from __future__ import annotations

import asyncio
import dataclasses

from rich.text import Text
from textual.app import ComposeResult
from textual.strip import Strip
from textual.widgets import Static

from playground.errors import UsageError
from playground.models import offers
from playground.models.offers import Offer
from playground.sessions.events import ModelConfig
from playground.text import count, one_line
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.search_dialog import SearchDialog
from playground.tui.widgets.styled_text import content, plain, row

_MOST_ROWS = 150
_FACTS = "{:>5}{:>8}{:>13}"
_ADDRESS = Offer(
    "An OpenAI-compatible address…", about="A server such as vLLM, LM Studio or llama.cpp. It needs no key."
)


class ModelPicker(SearchDialog[Offer, Offer]):
    """Typing searches. Text that is an address lists that server's models; any other can be used as a name."""

    DEFAULT_CSS = """
    ModelPicker.-large > #box { width: 100; max-height: 32; }
    ModelPicker #heading { color: $foreground 60%; text-align: right; padding-right: 1; }
    ModelPicker #about { height: 3; padding-top: 1; color: $foreground 70%; }
    """
    hints = {"enter": "choose"}

    def __init__(self, config: ModelConfig, local_context: int, environment: dict[str, str]) -> None:
        placeholder = "Search all providers, or type a name, local/PATH.gguf or an address"
        super().__init__("Choose a model", placeholder, Rows(_row), [])
        self._config, self._environment = config, environment
        self._starter = offers.starter_offer(local_context)
        self._served: list[Offer] = []
        self._address: str | None = None
        """The server whose models are shown, in place of all others."""
        self._news = ""
        self._about = Static(id="about")

    def body(self) -> ComposeResult:
        yield self.search
        yield Static(_FACTS.format("tools", "context", "$/M in, out"), id="heading")
        yield self.list
        yield self._about

    def on_mount(self) -> None:
        self.run_worker(self._read_table())
        self.run_worker(self._ask_ollama())
        if self._config.api_base and not self._config.model:
            self._open(self._config.api_base)

    async def _read_table(self) -> None:
        self.everything = await asyncio.to_thread(offers.listed, self._environment)
        self.show_matches()

    async def _ask_ollama(self) -> None:
        if found := await offers.from_ollama(self._environment):
            self._served += found
            self.show_matches()

    def _open(self, address: str) -> None:
        async def ask() -> None:
            try:
                found = await offers.from_server(address, self._environment)
                self._served += [offer for offer in found if offer not in self._served]
                self._news = f"{address} has {count(len(found), 'model')}. You can also type a name."
            except UsageError as error:
                self._news = f"{error} Type a model's name to use it anyway, or another address (most end in /v1)."
            self.show_matches()

        self._address, self._news = address, f"Asking {address} for its models…"
        self.search.clear()
        self.show_matches()
        self.run_worker(ask(), group="address", exclusive=True)

    def _candidates(self, query: str) -> list[Offer]:
        if _is_address(query):
            return [Offer(query, about="Enter lists the models of this server.")]
        if self._address:
            found = offers.matching([each for each in self._served if each.api_base == self._address], query)
            typed = Offer(f"openai/{query.removeprefix('openai/')}", "as typed", api_base=self._address)
        else:
            everything = [*self._served, self._starter, *([] if query else [_ADDRESS]), *self.everything]
            found = offers.matching(self._with_current(everything), query)[:_MOST_ROWS]
            typed = Offer(query, "as typed", "Any name that LiteLLM takes, or local/PATH.gguf.")
        if not query or " " in query.partition("/")[0] or any(each.model == typed.model for each in found):
            return found
        return [*found, typed]

    def _with_current(self, everything: list[Offer]) -> list[Offer]:
        model, address = self._config.model, self._config.api_base
        if not model:
            return everything
        same = [each for each in everything if (each.model, each.api_base) == (model, address)]
        current = same[0] if same else Offer(model, about=address or "", api_base=address)
        return [
            dataclasses.replace(current, note="in use", at_hand=True),
            *(each for each in everything if each not in same),
        ]

    def show_matches(self) -> None:
        """Rows that arrive late do not move the cursor off the one that the user is about to choose."""
        self.list.show(self._candidates(self.search.value.strip()))
        self.list.go_to(self.list.cursor)
        self.call_later(self.on_rows_moved)

    def on_rows_moved(self) -> None:
        offer = self.list.chosen
        self._about.update(content(self._news if self._address else offer.about if offer else "Nothing matches."))

    def action_choose(self) -> None:
        offer = self.list.chosen
        if offer is _ADDRESS:
            self.search.insert_text_at_cursor("http://")
        elif offer and _is_address(offer.model):
            self._open(offer.model)
        elif offer:
            self.dismiss(offer)


def _is_address(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def _row(offer: Offer, width: int, colours: Palette) -> Strip:
    if offer is _ADDRESS or _is_address(offer.model):
        return row(plain(offer.model, BOLD), None, width, colours)
    tools = {True: "yes", False: "no", None: "?"}[offer.tools]
    context = f"{offer.context // 1000:,}k" if offer.context else "?"
    price = "?" if offer.prices is None else "{:.3g}, {:.3g}".format(*offer.prices) if any(offer.prices) else "free"
    note = plain(f"{offer.note:<10}", colours.muted if offer.at_hand else colours.warning)
    name = plain(one_line(offer.model), BOLD if offer.at_hand else "")
    return row(name, Text.assemble(note, _FACTS.format(tools, context, price)), width, colours)
