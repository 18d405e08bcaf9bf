"""Cycling tools written for Chainless."""

import asyncio

from chainless import Tool
from pydantic import BaseModel, Field


class GearInput(BaseModel):
    front: int = Field(gt=0, description="Teeth on the chainring")
    rear: int = Field(gt=0, description="Teeth on the sprocket")


@Tool.tool(description="Work out a gear ratio.", input_schema=GearInput)
def gear_ratio(front: int, rear: int):
    return front / rear


@Tool.tool()
async def ride_minutes(km: float, speed: float = 20.0):
    """Estimate how long a ride takes."""
    await asyncio.sleep(0)
    if speed <= 0:
        raise ValueError("speed must be above zero")
    return {"minutes": round(km / speed * 60)}


@Tool.tool(raise_on_error=False)
def tyre_pressure(surface: str):
    """Suggest a tyre pressure in bar."""
    pressures = {"road": 6.0, "gravel": 2.5}
    if surface not in pressures:
        raise LookupError(f"unknown surface {surface}")
    return pressures[surface]


def format_plate(rider: str, number: int):
    return f"{number:03d} {rider.upper()}"


plate = Tool(name="race_plate", description="Lay out a race number plate.", func=format_plate)
