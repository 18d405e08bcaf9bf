"""Music tools written for LangChain."""

import asyncio

from langchain_core.tools import BaseTool, StructuredTool, ToolException, tool
from pydantic import BaseModel, Field

NOTES = ["C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B"]


@tool(parse_docstring=True)
def transpose(note: str, semitones: int = 1) -> str:
    """Move a note up or down.

    Args:
        note: The starting note.
        semitones: How far to move it.
    """
    if note not in NOTES:
        raise ToolException(f"{note} is not a note")
    return NOTES[(NOTES.index(note) + semitones) % 12]


class TempoInput(BaseModel):
    bpm: int = Field(gt=0, description="Beats per minute")


@tool("beat_length", args_schema=TempoInput)
async def milliseconds_per_beat(bpm: int) -> dict:
    """Give the length of one beat."""
    await asyncio.sleep(0)
    return {"ms": 60_000 // bpm}


def add_up(seconds: list[int]) -> dict:
    return {"minutes": sum(seconds) // 60, "seconds": sum(seconds) % 60}


set_length = StructuredTool.from_function(add_up, name="set_length", description="Add up the songs in a set.")


class OctaveTool(BaseTool):
    name: str = "octave_up"
    description: str = "Raise a frequency by one octave."

    def _run(self, hertz: float) -> float:
        return hertz * 2


octave_up = OctaveTool()
