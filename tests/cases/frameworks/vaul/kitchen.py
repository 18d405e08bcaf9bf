"""Kitchen tools written for Vaul, some traced with Langfuse."""

import asyncio
from typing import Literal

from langfuse import observe
from vaul import Toolkit, tool_call

OVEN_PRESETS = {"bread": 230, "meringue": 100}


@tool_call
@observe
def convert_heat(celsius: float, scale: Literal["fahrenheit", "kelvin"] = "fahrenheit") -> float:
    """Convert a Celsius reading to another scale.

    Args:
        celsius: The reading to convert.
        scale: The scale to convert it to.
    """
    return celsius + 273.15 if scale == "kelvin" else celsius * 1.8 + 32


@tool_call
@observe()
def split_dough(grams: int, rolls: int) -> dict:
    """Divide dough into equal rolls.

    Args:
        grams: Weight of the dough.
        rolls: How many rolls to shape.
    """
    if rolls < 1:
        raise ValueError("at least one roll is needed")
    return {"each": grams // rolls, "spare": grams % rolls}


@tool_call(raise_for_exception=True)
def oven_preset(dish: str) -> int:
    """Give the oven setting for a dish, in Celsius."""
    if dish not in OVEN_PRESETS:
        raise LookupError(f"no preset for {dish}")
    return OVEN_PRESETS[dish]


@tool_call
async def steep_time(tea: str, strong: bool = False) -> dict:
    """Say how long a tea should steep."""
    await asyncio.sleep(0)
    return {"tea": tea, "minutes": 5 if strong else 3}


toolkit = Toolkit()
toolkit.add_tools(convert_heat, split_dough, oven_preset, steep_time)
