"""Tools that use the network, with no key. A variable can point each service elsewhere."""

import asyncio
import html
import json
import os
import re
from typing import Annotated, Literal
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import Request, urlopen

SEARCH_URL = os.environ.get("SEARCH_URL", "https://en.wikipedia.org/w/rest.php/v1/search/page")
GEOCODING_URL = os.environ.get("GEOCODING_URL", "https://geocoding-api.open-meteo.com/v1/search")
FORECAST_URL = os.environ.get("FORECAST_URL", "https://api.open-meteo.com/v1/forecast")
MAX_BYTES = 20_000


def _open(url: str):
    return urlopen(Request(url, headers={"User-Agent": "tool-playground-example/0.1"}), timeout=15)


def _get_json(url: str, **query) -> dict:
    with _open(f"{url}?{urlencode(query)}") as response:
        return json.load(response)


def fetch_url(url: str) -> dict:
    """Download the page at a known address.

    Args:
        url: An http or https address.
    """
    if urlsplit(url).scheme not in ("http", "https"):
        raise ValueError("the address must begin with http:// or https://")
    with _open(url) as response:
        body = response.read(MAX_BYTES + 1)
        text = body[:MAX_BYTES].decode(response.headers.get_content_charset("utf-8"), "replace")
        return {"status": response.status, "text": text, "truncated": len(body) > MAX_BYTES}


def search_web(query: str, limit: Annotated[int, "How many results."] = 3) -> list[dict]:
    """Search Wikipedia for facts about a topic.

    Args:
        query: The words to search for.
    """
    return [
        {
            "title": page["title"],
            "excerpt": html.unescape(re.sub(r"<[^>]+>", "", page["excerpt"])),
            "url": f"https://en.wikipedia.org/wiki/{quote(page['key'])}",
        }
        for page in _get_json(SEARCH_URL, q=query, limit=limit)["pages"]
    ]


async def get_weather(city: str, unit: Literal["celsius", "fahrenheit"] = "celsius") -> dict:
    """Give the current weather in a city.

    Args:
        city: The city's name alone.
        unit: The temperature scale.
    """
    places = (await asyncio.to_thread(_get_json, GEOCODING_URL, name=city, count=1)).get("results")
    if not places:
        raise LookupError(f"no place is called {city!r}")
    place = places[0]
    forecast = await asyncio.to_thread(
        _get_json,
        FORECAST_URL,
        latitude=place["latitude"],
        longitude=place["longitude"],
        current="temperature_2m,precipitation,wind_speed_10m",
        temperature_unit=unit,
    )
    now, units = forecast["current"], forecast["current_units"]
    return {
        "place": ", ".join(filter(None, [place["name"], place.get("country")])),
        "temperature": f"{now['temperature_2m']} {units['temperature_2m']}",
        "precipitation": f"{now['precipitation']} {units['precipitation']}",
        "wind": f"{now['wind_speed_10m']} {units['wind_speed_10m']}",
        "source": "Open-Meteo.com",
    }
