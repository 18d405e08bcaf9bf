"""Recorded traces, small ones made to order, and importing either."""

import gzip
import json
from pathlib import Path

from playground.importers.trace_file import TraceFile
from playground.settings import Settings

TRACES = Path(__file__).parents[1] / "importers" / "traces"
CALLS = [
    ("soil_moisture", {"bed": "north"}, {"bed": "north", "percent": 18, "dry": True}),
    ("soil_moisture", {"bed": "herbs"}, {"bed": "herbs", "percent": 41, "dry": False}),
    ("sowing_months", {"crop": "basil"}, ["April", "May"]),
    ("water_beds", {"beds": ["north", "herbs"], "litres": 2.5, "gentle": True}, "2.5 L on north and herbs, misted"),
    ("soil_moisture", {"bed": "orchard"}, None),
]


def sample(name):
    return json.loads(gzip.decompress((TRACES / f"{name}.json.gz").read_bytes()))


def read(content, **options):
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    Path("trace").write_bytes(content)
    trace = TraceFile(Path("trace"), Settings(**options))
    return [each.timeline for each in trace], trace.problems


def lines(*items):
    return "\n".join(each if isinstance(each, str) else json.dumps(each) for each in items)


def summed_up(timeline):
    return [(call.tool, call.arguments, call.result) for call in timeline.calls.values()]


def observed(*parts):
    """A Langfuse download. Each part is a type, a name, its start and end, an input, an output and other fields."""
    fields = ("type", "name", "startTime", "endTime", "input", "output")
    return {
        "observations": [
            dict(zip(fields, part, strict=False)) | {"id": str(n), "traceId": "t"} | (part[6] if part[6:] else {})
            for n, part in enumerate(parts)
        ]
    }


def asking(*calls):
    made = [{"id": name, "function": {"name": "stock", "arguments": json.dumps(given)}} for name, given in calls]
    return {"role": "assistant", "content": "", "tool_calls": made}


HELLO = {"role": "user", "content": "Hello"}
