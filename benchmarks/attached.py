"""What `playground run` adds to a program."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from figures import Figure, medians
from fixtures import PLAYGROUND
from support import write
from support.providers import Providers, variables

ATTACHED = [PLAYGROUND, "run", "--plain", "--"]

CALLING = """
import json, os, sys, time, httpx2
def look(n): return {"n": n, "sky": "clear"}
def resident(pid): return int(open(f"/proc/{pid}/statm").read().split()[1]) * 4096 / 1e6
client, memory, began = httpx2.Client(), [], time.perf_counter()
for _ in range(int(sys.argv[1])):
    tools = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]
    history = [{"role": "user", "content": "go"}]
    for _ in range(2):
        body = {"model": "gpt-4.1", "messages": history, "tools": tools}
        reply = client.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body).json()
        history.append(message := reply["choices"][0]["message"])
        for call in message.get("tool_calls", []):
            result = look(**json.loads(call["function"]["arguments"]))
            history.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    memory.append([resident(os.getpid()), resident(os.getppid())])
print(json.dumps([(time.perf_counter() - began) * 1000, memory]))
"""


TALKING = """
import json, time, uuid, openai
def note(n): return {"id": str(uuid.uuid4()), "at": time.time(), "text": f"Line {n} of the notes. " * 40}
client, history = openai.OpenAI(), [{"role": "user", "content": "go"}]
tools = [{"type": "function", "function": {"name": "note", "parameters": {"type": "object"}}}]
while True:
    message = client.chat.completions.create(model="gpt-4.1", messages=history, tools=tools).choices[0].message
    history.append(message.model_dump(exclude_none=True))
    for call in message.tool_calls or exit():
        result = note(**json.loads(call.function.arguments))
        history.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
"""


def _output(command: list[str | Path], environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, f"It exited with {done.returncode}: {done.stderr[-3000:]}"
    return done.stdout


def attached() -> Iterator[Figure]:
    def started(*prefix: str) -> float:
        began = time.time()
        return (float(_output([*prefix, sys.executable, "-c", "import time; print(time.time())"])) - began) * 1000

    ours, bare = medians(9, lambda: started(*ATTACHED), started)
    yield Figure("Added to a program's start by `run`", ours - bare, "ms", 300)

    server = Providers()
    server.script += [[["look", {"n": n}] for n in range(20)], "Done."]
    write("playground.toml", 'rules = [{action = "allow", tool = "look"}]')
    command, environment = [sys.executable, write("calling.py", CALLING), "500"], os.environ | variables(server.url)
    (ours, memory), (bare, _) = (json.loads(_output([*prefix, *command], environment)) for prefix in (ATTACHED, []))
    server.close()
    yield Figure("Added to a program's call, under an allow rule", (ours - bare) / 10_000, "ms", 2)
    for side, name in enumerate(["The program's", "The host's"]):
        early, late = (max(each[side] for each in part) for part in (memory[50:100], memory[-50:]))
        yield Figure(f"{name} memory after 10,000 calls under `run --plain`", late, "MB", 1.2, early, "after 2,000")


def long_program() -> Iterator[Figure]:
    """Each result holds a new UUID and the time, so no request but the first is the same as its recording."""
    server, command = Providers(), [sys.executable, write("talking.py", TALKING)]

    server.script += [*([["note", {"n": n}]] for n in range(200)), "Done."]

    def cost(*prefix: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        _output([*prefix, *command], os.environ | variables(server.url))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        server.requests.clear()
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    run = [PLAYGROUND, "run", "--approve", "all"]
    alone, live, replay = medians(7, cost, lambda: cost(*run, "--"), lambda: cost(*run, "--replay", "last", "--"))
    server.close()
    yield Figure("CPU time of a 200-turn program under `run`", live, "s", 1.5, alone, "alone")
    yield Figure("The same under `run --replay`", replay, "s", 1.5, alone, "alone")


ALL = [attached, long_program]
