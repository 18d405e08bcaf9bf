"""What `playground import` costs for a large OTLP file."""

import gzip
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from figures import Figure
from fixtures import PLAYGROUND

SAMPLE = Path(__file__).parents[1] / "tests" / "importers" / "traces" / "openinference_openai.json.gz"

# From a small process, as a child's peak begins at its parent's size.
USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def write(path: Path, megabytes: int) -> None:
    """One document, or for `.jsonl` a line for each conversation. Each has its own prompt and ids."""
    text = json.dumps(json.loads(gzip.decompress(SAMPLE.read_bytes()))["resourceSpans"])[1:-1]
    start, end = '{"resourceSpans": [', "]}\n"
    between = end + start if path.suffix == ".jsonl" else ","
    with path.open("w") as file:
        for number in range(megabytes * 10**6 // len(text)):
            own = re.sub(r'(?<="traceId": ")\w{8}', f"{number:08x}", text.replace("How wet", f"{number}: how wet"))
            file.write((between if number else start) + own.replace("chatcmpl-", f"chatcmpl-{number}-"))
        file.write(end)


def _cost(*command: str | Path) -> tuple[float, float]:
    """The milliseconds of CPU that it took, and the most megabytes that it held."""
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", USAGE, *command]).split())
    return seconds * 1000, peak / (1e6 if sys.platform == "darwin" else 1e3)


def _imported(name: str, megabytes: int) -> tuple[float, float]:
    write(Path(name), megabytes)
    return _cost(PLAYGROUND, "import", name, "--sessions", f"sessions_{megabytes}_{name}")


def importing() -> Iterator[Figure]:
    _imported("trace.json", 1)
    ours_ms, ours_mb = _imported("trace.json", 100)
    load_ms, load_mb = _cost(sys.executable, "-c", "import json; json.load(open('trace.json'))")
    yield Figure("`import` of 100 MB of OTLP, in CPU time", ours_ms, "ms", 4, load_ms, "`json.load`")
    yield Figure("Its peak memory", ours_mb, "MB", 1.5, load_mb, "`json.load`")
    (_, small_mb), (_, large_mb) = _imported("trace.jsonl", 25), _imported("trace.jsonl", 100)
    yield Figure("Its peak memory as JSON Lines", large_mb, "MB", 1.2, small_mb, "25 MB")


ALL = [importing]
