"""What a program's request cost, by LiteLLM's table and without loading LiteLLM."""

from __future__ import annotations

from playground.models.offers import table
from playground.sessions import events as ev
from playground.wires.turns import Tokens


def usage(model: str, tokens: Tokens) -> ev.Usage:
    row = table().get(model) or table().get(model.partition("/")[2]) or {}
    cost = None
    if "input_cost_per_token" in row:
        fresh = row["input_cost_per_token"]
        cost = (tokens.input - tokens.cached) * fresh + tokens.cached * row.get("cache_read_input_token_cost", fresh)
        cost += tokens.output * row.get("output_cost_per_token", 0)
    return ev.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cached_tokens=tokens.cached,
        reasoning_tokens=tokens.reasoning,
        cost=cost,
    )
