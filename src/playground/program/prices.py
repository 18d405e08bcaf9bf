"""What a program's request cost, by LiteLLM's table and without loading LiteLLM."""

from __future__ import annotations

from playground.models.offers import table_row
from playground.traffic.turns import Tokens


def cost(model: str, tokens: Tokens | None) -> float | None:
    """In US dollars. None if the price is not known."""
    if tokens is None:
        return None
    row = table_row(model) or table_row(model.partition("/")[2])
    if (fresh := row.get("input_cost_per_token")) is None:
        return None
    written = row.get("cache_creation_input_token_cost", fresh)
    return float(
        (tokens.input - tokens.cached - tokens.cache_writes) * fresh
        + tokens.cached * row.get("cache_read_input_token_cost", fresh)
        + (tokens.cache_writes - tokens.hour_writes) * written
        + tokens.hour_writes * row.get("cache_creation_input_token_cost_above_1hr", written)
        + tokens.output * row.get("output_cost_per_token", 0)
    )
