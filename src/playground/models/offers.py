"""The models to choose from: LiteLLM's table, the starter model, and what a server says that it has."""

from __future__ import annotations

import datetime
import functools
import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from playground.errors import UsageError
from playground.models import keys
from playground.models.local import starter

OLLAMA_ADDRESS = "http://localhost:11434"

# Ollama's rows say nothing of what is installed, and the others sign in at a prompt that the app would hide.
_LEFT_OUT = ("ollama", "github_copilot", "chatgpt")


@dataclass(frozen=True)
class Offer:
    """None stands for a fact that is not known.

    Attributes:
        note: A word or two for its row.
        about: A sentence or two, for when it is highlighted.
        at_hand: Nothing more is needed to use it.
        prices: US dollars for a million tokens in, and out.
    """

    model: str
    note: str = ""
    about: str = ""
    at_hand: bool = True
    api_base: str | None = None
    tools: bool | None = None
    context: int | None = None
    prices: tuple[float, float] | None = None


def starter_offer(context: int) -> Offer:
    state = "already downloaded" if starter.path().exists() else f"a download of {starter.SIZE}"
    about = f"{starter.TITLE} on this machine: no key, {state}. {starter.WEAKNESS}"
    about = about if starter.can_run() else starter.NEEDS_EXTRA
    return Offer(starter.NAME, "starter", about, tools=True, context=context, prices=(0, 0))


@functools.cache
def _unparsed_rows() -> dict[str, msgspec.Raw]:
    """Read as a file, as importing LiteLLM would keep the picker empty for seconds."""
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin
    text = Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()
    return msgspec.json.decode(text, type=dict[str, msgspec.Raw])


def table_row(model: str) -> dict[str, Any]:
    """What LiteLLM's table says of a chat model. Empty for any other name."""
    row: dict[str, Any] = msgspec.json.decode(_unparsed_rows().get(model, b"{}"))
    return row if row.get("mode") in ("chat", "responses") else {}


def listed(environment: Mapping[str, str]) -> list[Offer]:
    """LiteLLM's chat models that are not retired. Those with a key and with tool support come first."""
    today, offers = datetime.date.today().isoformat(), {}
    for name in _unparsed_rows():
        if not (row := table_row(name)):
            continue
        provider = row["litellm_provider"]
        provider = "vertex_ai" if provider.startswith("vertex_ai") else provider.removesuffix("_converse")
        if provider in _LEFT_OUT or name.startswith("ft:") or row.get("deprecation_date", "9") < today:
            continue
        model = name if name.startswith(f"{provider}/") else f"{provider}/{name}"
        variable = keys.found(provider, environment)
        prices = (row.get("input_cost_per_token", 0) * 1e6, row.get("output_cost_per_token", 0) * 1e6)
        offers[model] = Offer(
            model,
            "key found" if variable else "no key",
            f"{model} uses {variable}." if variable else f"{model}: {keys.missing(provider)}",
            at_hand=variable is not None,
            tools=row.get("supports_function_calling"),
            context=row.get("max_input_tokens"),
            prices=prices if any(prices) else None,
        )
    makers = {provider: place for place, provider in enumerate(keys.REQUIRED)}

    def order(offer: Offer) -> tuple[bool, bool, int, str]:
        return not offer.at_hand, not offer.tools, makers.get(offer.model.split("/")[0], len(makers)), offer.model

    return sorted(offers.values(), key=order)


def matching(offers: Iterable[Offer], query: str) -> list[Offer]:
    """Those whose name has every word of the query, an exact match first. With no query, those at hand."""
    words = query.lower().split()
    if not words:
        return [offer for offer in offers if offer.at_hand]
    found = [offer for offer in offers if all(word in offer.model.lower() for word in words)]
    return sorted(found, key=lambda offer: (offer.model.lower() != words[0], not offer.at_hand))


async def from_ollama(environment: Mapping[str, str]) -> list[Offer]:
    """Empty if no Ollama answers."""
    address = (environment.get("OLLAMA_API_BASE") or OLLAMA_ADDRESS).rstrip("/")
    try:
        names = await _names(f"{address}/api/tags", environment.get("OLLAMA_API_KEY"), "models", "name")
    except UsageError:
        return []
    return [Offer(f"ollama_chat/{name}", "Ollama", f"{name}, from the Ollama that is running.") for name in names]


async def from_server(address: str, environment: Mapping[str, str]) -> list[Offer]:
    """The models of an OpenAI-compatible server. Raises `UsageError`."""
    names = await _names(f"{address.rstrip('/')}/models", environment.get("OPENAI_API_KEY"), "data", "id")
    return [Offer(f"openai/{name}", api_base=address) for name in names]


async def _names(url: str, key: str | None, collection: str, field: str) -> list[str]:
    import httpx2

    try:
        on_this_machine = httpx2.URL(url).host in ("localhost", "127.0.0.1", "::1")
        async with httpx2.AsyncClient(timeout=5, trust_env=not on_this_machine) as client:
            response = await client.get(url)
            if key and response.status_code in (401, 403):  # a server that does not ask for the key is not shown it
                response = await client.get(url, headers={"Authorization": f"Bearer {key}"})
        return [str(each[field]) for each in response.raise_for_status().json()[collection]]
    except httpx2.HTTPStatusError as error:
        raise UsageError(f"{url} answered with status {error.response.status_code}.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OverflowError, ExceptionGroup):  # the last two: a port out of range
        raise UsageError(f"{url} could not be reached.") from None
    except (ValueError, KeyError, TypeError):
        raise UsageError(f"{url} did not answer with a list of models.") from None
