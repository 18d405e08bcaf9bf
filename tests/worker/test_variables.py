import collections
import dataclasses
import datetime
import enum
import json
import types

import pytest
from pydantic import BaseModel, SecretStr
from support import playground, write

from playground.worker.variables import text_of


class Account(BaseModel):
    name: str
    password: SecretStr


@dataclasses.dataclass(slots=True)
class Point:
    x: int


class Lazy(list):
    """Like a query set or a proxy: every way of looking at it does work."""

    def refuse(self, *_):
        pytest.fail("The value's own code ran.")

    __repr__ = __iter__ = __len__ = __getattribute__ = __bool__ = __eq__ = refuse


class Proxy:
    __repr__ = __getattr__ = Lazy.refuse
    __dict__ = __class__ = property(Lazy.refuse)


CYCLE = [1]
CYCLE.append(CYCLE)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: {"a": [None, 1.5, (b"x",)]}, "{'a': [None, 1.5, (b'x',)]}"),
        (lambda: Account(name="Ada", password="hunter2"), "Account(name='Ada', password=<SecretStr>)"),
        (lambda: Point(1), "Point(x=1)"),
        (
            lambda: types.SimpleNamespace(day=datetime.date(2020, 1, 2)),
            "SimpleNamespace(day=datetime.date(2020, 1, 2))",
        ),
        (lambda: collections.namedtuple("Pair", "a b")(1, 2), "Pair(a=1, b=2)"),
        (lambda: enum.IntEnum("Size", "SMALL").SMALL, "Size.SMALL"),
        (lambda: KeyError("k"), "KeyError('k')"),
        (lambda: CYCLE, "[1, […]]"),
        (lambda: Lazy([1]), "Lazy[1]"),
        (Proxy, "<Proxy>"),
        (lambda: 10**5000, "<int>"),
        (lambda: "x" * 1000, "'" + "x" * 59 + "…"),
    ],
)
def test_a_value_as_text(make, text):
    assert text_of(make(), 60) == text


def test_an_iterator_is_not_used_up():
    rows = (each for each in [1, 2])
    text_of([rows, zip(rows, rows, strict=True)], 100)
    assert list(rows) == [1, 2]


@pytest.mark.slow
def test_locals_are_printed_on_request_and_never_saved(project):
    write(
        "tools/kit.py",
        '''
        def _name(user):
            private = "only-in-" + "memory"
            return user["name"]

        def greet(id: int) -> str:
            """Greet a user."""
            return _name({}.get(id))
        ''',
    )
    error = json.loads(playground("call", "greet", "id=7", "--locals", "--json").stdout)["error"]
    assert [(each["function"], each["locals"]) for each in error["frames"]] == [
        ("greet", {"id": "7"}),
        ("_name", {"user": "None", "private": "'only-in-memory'"}),
    ]
    assert "  user = None" in playground("call", "greet", "id=7", "--locals").stderr
    assert "rerun CALL --locals" in playground("show", "--locals").stderr
    saved = "".join(each.read_text() for each in project.rglob("*.jsonl"))
    assert "TypeError" in saved
    assert "only-in-memory" not in saved
