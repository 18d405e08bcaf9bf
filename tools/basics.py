"""The smallest tools: a function with type hints and a docstring is all it takes."""

from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def think(thought: str) -> str:
    """Write down your reasoning before acting. Changes nothing.

    Args:
        thought: The reasoning.
    """
    return thought


def current_time(zone: str = "UTC") -> dict:
    """Give the current date and time in a time zone.

    Args:
        zone: An IANA name, such as Asia/Tokyo.
    """
    try:
        now = datetime.now(ZoneInfo(zone))
    except ZoneInfoNotFoundError:
        raise ValueError(f"{zone!r} is not an IANA time zone such as Europe/Paris") from None
    return {"zone": zone, "time": now.isoformat(timespec="seconds"), "weekday": now.strftime("%A")}
