"""Tools and sessions to measure on."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from support import write
from support.scripted import ScriptedModel, calls, says

from playground.engine.engine import Engine, open_engine
from playground.sessions import events as ev
from playground.sessions.session import new_id
from playground.settings import Settings

PLAYGROUND = str(Path(sys.executable).with_name("playground"))

TOOL = '''
def look_up_{n}(city: str, days: int = 1) -> dict:
    """Give the weather in a city.

    Args:
        city: Where to look.
        days: How far ahead.
    """
    return {{"city": city, "days": days, "sky": "clear", "degrees": 21.5}}
'''


def write_tools(count: int, folder: str = "tools") -> None:
    for start in range(0, count, 10):
        write(f"{folder}/kit_{start}.py", "\n".join(TOOL.format(n=n) for n in range(start, min(start + 10, count))))


@contextlib.asynccontextmanager
async def running_engine(**options) -> AsyncIterator[Engine]:
    settings = Settings(**options)
    engine = open_engine(settings)
    try:
        await engine.toolbox.load()
        yield engine
        assert not engine.catalog.problems
    finally:
        await engine.close()


def saved_session(call_count: int) -> Path:
    """One real turn of five calls, repeated under new ids until the session has this many calls."""

    async def record() -> Path:
        model = ScriptedModel()
        model.script(
            calls(*[("look_up_0", {"city": f"City {n}"}) for n in range(5)]), says("It is **clear** in all five.")
        )
        async with running_engine(model="openai/scripted", api_base=model.url, approve="all") as engine:
            assert await engine.ask("How is the weather in these five cities?") == "answered"
            turn = [each for each in engine.timeline.events[1:] if hasattr(each, "id")]
            for _ in range(call_count // 5 - 1):
                ids = {each.id: new_id("id") for each in turn}
                for event in turn:
                    engine.session.append(_renamed(event, ids))
        model.close()
        return engine.session.path

    return asyncio.run(record())


def _renamed(event: ev.Event, ids: dict[str, str]) -> ev.Event:
    fields = {name: value for name, value in event.as_dict().items() if name != "at"} | {"id": ids[event.id]}
    if isinstance(event, ev.CallProposed):
        fields["step"] = ids[event.step]
    elif isinstance(event, ev.Replied):
        fields["tool_calls"] = [call.replace(id=ids[call.id]) for call in event.tool_calls]
    return type(event)(**fields)
