"""Which functions are tools, what their schemas say, and what their results become."""

import uuid

import pytest
from support import write


async def names(start, files, **settings):
    for name, text in files.items():
        write(name, text)
    engine = await start(**settings)
    assert not engine.catalog.problems
    return engine, set(engine.catalog.tools)


async def test_a_file_that_declared_tools_import_is_a_helper(start):
    files = {
        "tools/main.py": """
            from playground import tool
            from formats import bold
            @tool
            def shout(text: str):
                from .lazy import twice
                return twice(bold(text))
            def undeclared(): pass
        """,
        "tools/formats.py": "def bold(text): return f'*{text}*'",
        "tools/lazy.py": "def twice(text): return text * 2",
        "tools/plain.py": "from main import shout\ndef whisper(): pass\nalias = whisper",
    }
    engine, found = await names(start, files)
    assert (found, (await engine.runner.call("shout", {"text": "a"})).result) == ({"shout", "whisper"}, "*a**a*")


async def test_a_declared_tool_counts_whatever_its_python_name(start):
    source = """
        from playground import tool
        @tool(name="one")
        def _one(): pass
        @tool(name="two")
        def __two(): pass
        class _Desk:
            @tool(name="three")
            def _three(self): pass
            @staticmethod
            @tool(name="four")
            def _four(): pass
        _desk = _Desk()
        def helper(): pass
    """
    _, found = await names(start, {"tools/kit.py": source})
    assert found == {"one", "two", "three", "four"}


async def test_a_module_has_one_state_under_any_name(start):
    files = {
        "tools/_state.py": "seen = []",
        "tools/a.py": "import _state\ndef one(): _state.seen.append(1)",
        "tools/b.py": "from ._state import seen\ndef two(): seen.append(2)",
        "tools/c.py": "from tools._state import seen\ndef three(): return seen",
    }
    engine, _ = await names(start, files)
    assert [(await engine.runner.call(name, {})).result for name in ("one", "two", "three")] == [None, None, [1, 2]]


async def test_files_named_like_other_modules_shadow_nothing(start):
    files = {
        "json.py": "raise SystemExit('shadowed')",
        "tools/logging.py": "import logging\ndef level(): return logging.INFO",
        "tools/pydantic.py": "from pydantic import BaseModel\ndef base(): return BaseModel.__name__",
        "tools/email/send.py": "import email.utils\ndef quote(): return email.utils.quote('a')",
        "tools/x/_util.py": "NAME = 'x'",
        "tools/y/_util.py": "NAME = 'y'",
        "tools/x/use.py": "from _util import NAME\ndef in_x(): return NAME",
        "tools/y/use.py": "from _util import NAME\ndef in_y(): return NAME",
        "tools/my-tools v1.2.py": "def odd(): return 1",
        "tools/env/pyvenv.cfg": "",
        "tools/env/lib/thing.py": "def never(): pass",
    }
    engine, found = await names(start, files)
    results = {name: (await engine.runner.call(name, {})).result for name in found}
    assert results == {"level": 20, "base": "BaseModel", "quote": "a", "in_x": "x", "in_y": "y", "odd": 1}


@pytest.mark.parametrize("target", ["app/tools", "app.tools", "app.tools.look", "app/tools/look.py"])
async def test_tools_inside_an_application_package(start, target):
    files = {
        "app/__init__.py": "NAME = 'app'",
        "app/services.py": "db = 'db'",
        "app/tools/look.py": "from app import NAME\nfrom ..services import db\ndef look(): return NAME + db",
    }
    engine, _ = await names(start, files, tools=[target])
    assert (await engine.runner.call("look", {})).result == "appdb"


async def test_a_duplicate_name_is_a_problem(start):
    write("tools/a.py", "def same(): return 'a'")
    write("tools/b.py", "\n\nx = 1\ndef same(): return 'b'")
    (problem,) = (await start()).toolbox.catalog.problems
    assert (problem.source, "a.py:1" in problem.message) == ("tools/b.py:2", True)


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("def bad(x: 'Missing'): pass", "Import or define Missing"),
        ("class Db: pass\ndef bad(db: Db): pass", "has no JSON form"),
        ("from playground import tool\n@tool\nclass Bad:\n    def __call__(self): pass", "Rename __call__ to run"),
        (
            "from playground import tool\n@tool\nclass Bad:\n  def __init__(self, db): pass\n  def run(self): pass",
            "Bad.provide(",
        ),
    ],
)
async def test_an_unusable_definition_says_what_to_change(start, code, said):
    (problem,) = (await start(code)).toolbox.catalog.problems
    assert (said in problem.message, problem.line is not None) == (True, True), problem


@pytest.mark.slow
async def test_source_files_as_editors_save_them(start):
    write("tools/a.py", "").write_bytes(
        "\ufeffdef café(a: int):\r\n    '''Crème.\r\n\r\n    Args:\r\n        a: É.\r\n    '''\r\n".encode()
    )
    write("tools/b.py", "").write_bytes("# coding: latin-1\ndef old():\n    'Peña'\n".encode("latin-1"))
    tools = (await start()).toolbox.catalog.tools
    assert (tools["café"].input_schema["properties"]["a"]["description"], tools["old"].description) == ("É.", "Peña")


SIGNATURES = """
    from __future__ import annotations
    import functools, typing as t
    from collections.abc import Callable, Iterable
    from dataclasses import dataclass
    from pathlib import Path
    from pydantic import BaseModel, Field

    UNSET = object()
    class Inner(t.TypedDict):
        n: int
    @dataclass
    class Outer:
        inner: Inner
    class Aliased(BaseModel):
        user_id: int = Field(alias="userId")

    def _bare(function):
        def call(n: int): return function(n)
        return call

    def sentinel(value=UNSET): return value is UNSET
    def lazy(items: Iterable[int]): return sum(items)
    def nested(outer: Outer): return outer.inner["n"]
    def aliased(who: Aliased): return who.user_id
    def shapes(pair: tuple[int, str], tags: set[str], path: Path):
        return [type(x).__name__ for x in (pair, tags)] + [path.name]
    def hook(n: int, done: Callable = print): return n
    def typed_extras(**sizes: int): return sizes
    def variadic(first: int, *rest: int, last: int = 0): return [first, rest, last]
    def factory(items: list[int] = Field(default_factory=list)): return items
    def annotated(n: t.Annotated[int, Field(default=4, gt=0)]): return n
    def far(limit: float = float("inf")): return limit > 1
    @_bare
    def unwrapped(n: int): return n
"""


@pytest.mark.slow
async def test_unusual_signatures(start):
    engine = await start(SIGNATURES)
    assert not engine.catalog.problems
    for name, arguments, result in [
        ("sentinel", {}, True),
        ("lazy", {"items": ["1", 2]}, 3),
        ("nested", {"outer": {"inner": {"n": "5"}}}, 5),
        ("aliased", {"who": {"userId": 3}}, 3),
        ("shapes", {"pair": [1, "a"], "tags": ["x"], "path": "a/b"}, ["tuple", "set", "b"]),
        ("hook", {"n": 1}, 1),
        ("typed_extras", {"a": "1", "sizes": 2}, {"a": 1, "sizes": 2}),
        ("variadic", {"first": 1, "rest": [2, "3"], "last": 4}, [1, [2, 3], 4]),
        ("factory", {}, []),
        ("annotated", {}, 4),
        ("far", {}, True),
        ("unwrapped", {"n": "2"}, 2),
    ]:
        call = await engine.runner.call(name, arguments)
        assert (call.status, call.result) == ("ok", result), call.record()
    for name, arguments in (
        ("lazy", {"items": ["x"]}),
        ("hook", {"n": 1, "done": 1}),
        ("typed_extras", {"a": "x"}),
        ("annotated", {"n": 0}),
    ):
        assert (await engine.runner.call(name, arguments)).status == "invalid", name


@pytest.mark.slow
async def test_unusual_results(start):
    expected = {
        "{1: 'a', '1': 'b', (1, 2): 'c', None: 'd'}": {"1": "a", "1'": "b", "[1, 2]": "c", "null": "d"},
        "(lambda a: a.append(a) or a)([])": ["<circular reference to a list>"],
        "[float('nan'), float('-inf'), 2 ** 70]": ["NaN", "-Infinity", 2**70],
        "collections.namedtuple('P', 'x y')(1, 2)": {"x": 1, "y": 2},
        "[datetime.timedelta(seconds=90), uuid.UUID(int=1), pathlib.Path('a')]": [
            "PT1M30S",
            str(uuid.UUID(int=1)),
            "a",
        ],
        "[{3, 10, 2}, map(str, range(2)), {'a': 1}.items(), b'ok\\xff']": [
            [2, 3, 10],
            ["0", "1"],
            [["a", 1]],
            "ok\\xff",
        ],
        "[ValueError('no'), object()]": ["ValueError('no')", "<object object>"],
    }
    engine = await start("import collections, datetime, pathlib, uuid\ndef value(code: str): return eval(code)")
    for code, result in expected.items():
        assert (await engine.runner.call("value", {"code": code})).result == result


@pytest.mark.slow
async def test_fields_options_and_wrappers(start):
    engine = await start("""
        import asyncio, datetime, functools, io, typing as t
        from pydantic import AfterValidator, BaseModel, ConfigDict, Field
        class Options(t.TypedDict, total=False):
            size: t.Required[int]
            note: str
        class Strict(BaseModel):
            model_config = ConfigDict(strict=True)
            day: datetime.date
        def _blocking(function):
            return functools.wraps(function)(lambda: asyncio.run(function()))

        def left_out(file: io.IOBase = Field(default=None)): return file
        def optional(x: t.Optional[int] = Field(description="d")): return x
        def checked(x: t.Annotated[str, AfterValidator(str.upper)] = None): return x
        def unpacked(**options: t.Unpack[Options]): return options
        def strict(value: Strict): return value.day.year
        def inner(groups: dict[str, t.Iterable[int]]): return [sum(each) for each in groups.values()]
        def views(): return {"zed": 1, "amy": 2}.keys()
        @_blocking
        async def wrapped(): return "ran"
    """)
    for name, arguments, outcome in [
        ("left_out", {}, ("ok", None)),
        ("optional", {}, ("ok", None)),
        ("checked", {"x": None}, ("ok", None)),
        ("checked", {"x": "a"}, ("ok", "A")),
        ("unpacked", {"size": "2"}, ("ok", {"size": 2})),
        ("unpacked", {"note": "a"}, ("invalid", None)),
        ("strict", {"value": {"day": "2020-01-01"}}, ("ok", 2020)),
        ("inner", {"groups": {"a": ["x"]}}, ("invalid", None)),
        ("views", {}, ("ok", ["zed", "amy"])),
        ("wrapped", {}, ("ok", "ran")),
    ]:
        call = await engine.runner.call(name, arguments)
        assert (call.status, call.result) == outcome, (call.record(), engine.catalog.problems)


@pytest.mark.slow
async def test_an_import_in_a_tools_body_finds_its_own_sibling(start):
    for folder in "ab":
        write(f"tools/{folder}/_util.py", f"NAME = {folder!r}")
        write(f"tools/{folder}/use.py", f"def in_{folder}():\n    import _util\n    return _util.NAME")
    engine = await start()
    assert [(await engine.runner.call(f"in_{folder}", {})).result for folder in "abab"] == list("abab")


@pytest.mark.parametrize(
    "option", ["timeout='5'", "timeout=float('inf')", "category=['a']", "parameters={'properties': ['a']}"]
)
async def test_a_wrong_option_is_a_problem_of_its_file_alone(start, option):
    write("tools/bad.py", f"from playground import tool\n@tool({option})\ndef bad(): pass")
    catalog = (await start("def fine(): from " + "." * 30 + "x import y")).toolbox.catalog
    (problem,) = catalog.problems
    assert (list(catalog.tools), problem.source, "must be" in problem.message) == (["fine"], "tools/bad.py:2", True)
