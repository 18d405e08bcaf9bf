import pytest
from support import scripted, write
from support.driving import driving
from support.terminal import at_terminal

from playground.analysis.search import SearchQuery, text_in

pytestmark = pytest.mark.slow

SHOP = '''
import sqlite3, time

def orders(count: int) -> str:
    """List orders."""
    database = sqlite3.connect(":memory:")
    for number in range(count):
        database.execute(f"SELECT {number} AS total")
    time.sleep(count / 1000)
    return f"found {count} Orders"

def greet(name: str) -> str:
    """Greet a customer."""
    customer = {"ada": {"title": "Dr"}}.get(name)
    return customer["title"]
'''
CALLS = [("greet", {"name": "bob"}), ("orders", {"count": 200}), ("greet", {"name": "ada"}), ("orders", {"count": 1})]


async def test_a_none_and_a_repeated_query_are_found_without_printing(start):
    engine = await start(SHOP)
    calls = [await engine.runner.call(*each) for each in CALLS]
    for text, places in {
        "tool:gre": [0, 2],
        "status:failed": [0],
        "status:ok tool:greet": [2],
        "FOUND orders": [1, 3],
        "total >190ms": [1],
        "nonetype": [0],
    }.items():
        query = SearchQuery.read(text)
        assert [n for n, each in enumerate(calls) if query.fits(each, text_in(each).lower())] == places, text
    async with driving(engine, (120, 40)) as user:
        await user.press("f3", "exclamation_mark")
        await user.sees("customer = None")
        await user.press("ctrl+f")
        await user.gets_dialog()
        await user.types("found 200")
        await user.sees("1 of 4 cells")
        await user.press("enter")
        await user.sees("200 × SELECT ? AS total")


async def test_a_reply_shows_what_its_request_added(start, model):
    engine = await start(SHOP, approve="all")
    model.script(scripted.calls(("greet", {"name": "ada"})), scripted.says("Hello, Dr."))
    async with driving(engine) as user:
        await user.says("Greet Ada")
        await user.waits(calls=1)
        user.main.select(list(engine.timeline.steps.values())[-1])
        await user.sees("+result: Dr")
        await user.sees("results of greet")


@pytest.mark.parametrize(
    ("answers", "drawn"),
    [({"\x1b[c": "\x1b[?62;4c"}, "\x1bP"), ({"\x1b[c": "\x1b[?62c", "a=q": "\x1b_Gi=1;OK\x1b\\"}, "f=100")],
    ids=["sixel", "kitty"],
)
def test_the_viewer_draws_pixels_where_the_terminal_says_that_it_can(answers, drawn):
    write(
        "tools/kit.py",
        '''
        def chart():
            """Draw."""
            from PIL import Image
            return Image.radial_gradient("L")
        ''',
    )
    with at_terminal() as terminal:
        terminal.expect("chart")
        terminal.send("/call chart\r")
        terminal.expect("O opens it")
        terminal.send("\x1bORv")
        for question, answer in answers.items():
            terminal.expect(question)
            terminal.send(answer)
        terminal.expect(drawn)
        terminal.send("t")
        terminal.expect("▀")
