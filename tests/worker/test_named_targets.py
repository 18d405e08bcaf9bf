import asyncio
from pathlib import Path

import pytest
from support import write
from support.bench import Bench

pytestmark = pytest.mark.slow

SHOP = """
    import asyncio, contextvars, sqlite3
    from pathlib import Path

    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")

    class Shop:
        def __init__(self, db):
            self._db = db
            self._met = asyncio.Barrier(2)

        def count(self) -> int:
            return self._db.execute("select 1").fetchone()[0]

        async def meet(self) -> list:
            await self._met.wait()
            return [self._db.execute("select 2").fetchone()[0], tenant.get()]

        def _hidden(self): ...

    async def open_shop():
        with Path("log").open("a") as log:
            log.write("opened ")
        yield Shop(sqlite3.connect(":memory:"))
        await asyncio.sleep(0)
        with Path("log").open("a") as log:
            log.write("closed ")

    class Clock:
        def now(self) -> str:
            return "noon"

    def double(n: int): return 2 * n
    def wipe() -> str: Path("wiped").touch()
    def unhinted(): return 3
    SOME = [double]
    """


OBJECTS = """
    from dataclasses import dataclass
    from pydantic import BaseModel

    NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}

    @dataclass
    class Tool:
        name: str
        input_schema: dict
        def to_dict(self): ...
        async def execute(self, **arguments): raise NotImplementedError

    class Double(Tool):
        def __init__(self): super().__init__("double", NUMBER)
        async def execute(self, n): return 2 * n

    class Add:
        name, parameters = "add", NUMBER
        def __init__(self, more): self.more = more
        def run(self, arguments): return arguments["n"] + self.more

    class Number(BaseModel):
        n: int

    class Square:
        name, args_schema = "square", Number
        def __call__(self, number): return number.n ** 2

    class Job:
        def __init__(self): self.name = 1 / 0
        def run(self): ...

    TOOLS = [Add(1), Square()]
    """


@pytest.mark.parametrize(
    ("target", "results"),
    [("kit.py", {"add": 4, "square": 9, "double": 6}), ("kit:TOOLS", {"add": 4, "square": 9})],
)
async def test_a_tool_object_is_one_tool(start, target, results):
    write("kit.py", OBJECTS)
    bench = Bench(await start(tools=[target]))
    assert bench.problems == []
    assert {name: await bench.result(name, n=3) for name in bench.tools} == results
    assert {(await bench.call(name, n="many")).status for name in bench.tools} == {"invalid"}


async def test_a_factory_is_opened_used_on_its_own_thread_and_closed(start):
    write("shop.py", SHOP)
    bench = Bench(await start(tools=["shop:open_shop", "shop.py:Clock", "shop:SOME", "shop:wipe"]))
    assert (list(bench.tools), bench.problems) == (["count", "meet", "now", "double", "wipe"], [])
    assert not Path("wiped").exists()
    assert await bench.result("count") == 1
    assert await asyncio.gather(bench.result("meet"), bench.result("meet")) == [[2, "acme"]] * 2
    await bench.engine.toolbox.load()
    await bench.engine.toolbox.close(grace=0)
    assert Path("log").read_text() == "opened closed opened closed "


async def test_a_wrong_name_or_a_file_of_factories_says_what_to_type(start):
    write("shop.py", SHOP)
    write("only_class.py", "class Desk:\n    def ring(self): ...")
    write("only_factory.py", "def make():\n    def ring(): ...\n    return [ring]")
    bench = Bench(await start(tools=["only_factory.py", "shop:Clok", "shop:Shop", "shop:unhinted"]))
    said = "\n".join(bench.problems)
    assert not bench.tools and "--tools only_factory.py:make" in said
    assert "mean Clock" in said and "Shop needs db" in said and "unhinted gives int" in said
    assert "--tools only_class.py:Desk" in Bench(await start(tools=["only_class.py"])).problems[0]


async def test_a_name_from_the_main_block_runs_only_what_comes_before_it(start):
    write(
        "script.py",
        """
        import sqlite3

        class Bank:
            async def balance(self):
                return cursor.execute("select 5").fetchone()[0]

        if __name__ == "__main__":
            with sqlite3.connect(":memory:") as connection:
                cursor = connection.cursor()
                bank = Bank()
                raise SystemExit("the program itself ran")
        """,
    )
    assert await Bench(await start(tools=["script.py:bank"])).result("balance") == 5


async def test_a_library_without_an_adapter_or_too_old_is_a_problem_and_lists_no_helpers(start, monkeypatch):
    # Only the names and versions of these packages are read, so two small folders stand for them.
    write("site-packages/dspy/__init__.py", "class Tool:\n    def __init__(self, function): ...")
    write("site-packages/dspy-3.1.0.dist-info/METADATA", "")
    write("site-packages/agents/__init__.py", "from . import function_schema\ndef function_tool(each): return each")
    write("site-packages/agents/function_schema.py", "")
    write("site-packages/openai_agents-0.6.4.dist-info/METADATA", "")
    monkeypatch.setenv("PYTHONPATH", str(Path("site-packages").absolute()))
    write("tools/old.py", "from agents import function_tool\n@function_tool\ndef order(): ...")
    write("tools/plain.py", "def fine(): ...")
    bench = Bench(await start("import dspy\ndef search(q): ...\nTOOLS = [dspy.Tool(search)]"))
    assert list(bench.tools) == ["fine"]
    assert "DSPy 3.1.0 has no adapter" in bench.problems[0] and "--mcp" in bench.problems[0]
    assert "openai-agents 0.6.4 is too old" in bench.problems[1]
