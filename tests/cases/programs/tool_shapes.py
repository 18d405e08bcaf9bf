"""An agent loop that holds its tools in every way. It needs only the standard library."""

import asyncio
import concurrent.futures
import functools
import inspect
import json
import os
import urllib.request


def plain(n, context_variables=None):
    print("in plain")
    return {"twice": n * 2}


class Lookup:
    name = "an_object"

    def execute(self, **given):
        return f"object {given['n']}"


class Safe:
    def open(self, n):
        return f"method {n}"


exec("def made(n): return f'made {n}'", MADE := {})


def another_name(n):
    return f"table {n}"


def generator(n):
    yield "first"
    print("in generator")
    yield n


async def coroutine(n):
    await asyncio.sleep(0.2)
    try:
        await asyncio.wait_for(asyncio.sleep(9), 0.01)
    except asyncio.TimeoutError:
        return


async def async_failure(n):
    await asyncio.sleep(0)
    try:
        raise KeyError("gone")
    finally:
        await asyncio.sleep(0)


def pooled(n):
    return f"pooled {n}"


def doubled(function):
    @functools.wraps(function)
    def inner(**given):
        return function(**given) * 2

    return inner


@doubled
def decorated(n):
    return n


def scaled(n):
    return f"scaled {n}"


def perform(action):
    print("in perform")
    return {"output": "performed", "code": 0} if action["n"] else 1 / action["n"]


def mystery(text):
    return "solved"


def announce(name, arguments):
    return None


def wrap_up(name, arguments, result):
    return f"{name}: {result}"


POOL = concurrent.futures.ThreadPoolExecutor(1)
POOL.submit(int).result()
TOOLS = {
    "plain": lambda given: plain(**given),
    "an_object": lambda given: Lookup().execute(**given),
    "Safe_open": lambda given: Safe().open(**given),
    "made": lambda given: MADE["made"](**given),
    "table": lambda given: another_name(**given),
    "generator": lambda given: list(generator(**given)),
    "coroutine": lambda given: asyncio.run(coroutine(**given)),
    "async_failure": lambda given: asyncio.run(async_failure(**given)),
    "pooled": lambda given: POOL.submit(pooled, **given).result(),
    "decorated": lambda given: decorated(**given),
    "scaled": lambda given: scaled(given["n"] * 100),
}

names = [*TOOLS, "dispatched", "inline", "named"]
tools = [{"type": "function", "function": {"name": each}} for each in names]
history = [{"role": "user", "content": "go"}]
while True:
    body = json.dumps({"messages": history, "tools": tools}).encode()
    with urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body) as response:
        history.append(reply := json.load(response)["choices"][0]["message"])
    if not reply.get("tool_calls"):
        break
    for call in reply["tool_calls"]:
        name, given = call["function"]["name"], json.loads(call["function"]["arguments"])
        announce(name, given)
        try:
            if name == "inline":
                result = wrap_up(name, given, "worked inline")
            elif name == "named":
                result = mystery("")
            elif name == "dispatched":
                result = "<output>{output}</output>".format(**perform(given))
            else:
                result = TOOLS[name](given)
        except Exception as error:
            result = f"Error: {error}"
        history.append({"role": "tool", "tool_call_id": call["id"], "content": str(result)})
print(inspect.getfullargspec(plain).args, plain.__code__.co_varnames)
