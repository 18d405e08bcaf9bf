"""The trace, the viewer, the figures, the list of sessions and the exports, through the app's keys."""

import json
import re
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len
from support import until, write
from support.collector import collecting
from support.driving import driving
from support.recorded import copy_tea_shop, long_chat, save, saying_everywhere
from support.scripted import calls, says
from textual import events

from playground.sessions import store
from playground.tui.viewer.text_rows import TextRows, shown
from playground.tui.viewer.tree_rows import TreeRows, has_children

TOOLS = """
    import time

    def rows(count: int) -> list:
        print("made", count)
        return [{"id": n, "note": "plain " * 30 + ("Needle" if n in (3, count - 1) else "")} for n in range(count)]

    def as_text() -> str:
        return '{"deep": {"key": 1}}'

    def hang() -> None:
        time.sleep(600)
"""
MARKUP = "[/] [@click=app.quit]x \x1b[2J"

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("ab 界\n\t\x1b", max_size=40),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text("ab", max_size=2), inner, max_size=4),
    max_leaves=80,
)


def line_with(user, text):
    return next(line for line in user.screen.splitlines() if text in line)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(values, st.integers(12, 30))
def test_rows_of_text_fit_and_lose_nothing(value, width):
    rows = TextRows(value)
    rows.wrap(width)
    found = [each for each in rows.find("AB") if each is not None]
    pieces = [rows.text[start : rows.end_of(start)] for start in rows.starts]
    assert "".join(pieces) == (value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))
    assert all(cell_len(shown(piece.removesuffix("\n"))) <= width and "\n" not in piece[:-1] for piece in pieces)
    assert found == [each.start() for each in re.finditer("ab", rows.text)]


def test_a_match_across_two_steps_of_the_search_is_found_once():
    rows = TextRows("." * 99_998 + "needle" + "." * 99_996 + "needle")
    assert [each for each in rows.find("needle") if each is not None] == [99_998, 200_000]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(values.filter(has_children), st.lists(st.integers(0, 200), max_size=12))
def test_rows_of_a_tree_are_its_open_nodes_in_order(value, presses):
    tree = TreeRows(value)
    for press in presses:
        if has_children((row := tree.row(press % len(tree))).value):
            tree.set_open(row.path, not row.is_open)
    rows = [tree.row(index) for index in range(len(tree))]
    opened = {row.path for row in rows if row.is_open}

    def walk(node, path):
        for position, child in enumerate(node.values() if isinstance(node, dict) else node):
            yield (*path, position), child
            if (*path, position) in opened:
                yield from walk(child, (*path, position))

    assert [(row.path, row.value) for row in rows] == list(walk(value, ()))
    assert [tree.index_of(row.path) for row in rows] == list(range(len(rows)))


@pytest.mark.slow
async def test_bars_and_cells_select_each_other(start):
    async with driving(await start(TOOLS, saved=store.read(copy_tea_shop()))) as user:
        trace, order = user.main.inspector.trace, user.calls[0]
        await user.press("f3", "3", "home")
        await user.sees("Turn 1  5.9 s")
        assert trace.bar.kind == "turn"
        await user.press("down", "down")
        await until(lambda: trace.bar.entry is order)
        await user.sees("waiting for approval 4.0 s")
        await user.press("f4", "down", "down")
        await user.sees('input {"db.system": "sqlite"}')
        assert (trace.bar.label, user.main.selected) == ("SELECT stock", order)
        await user.press("down", "down")
        await until(lambda: user.main.selected is user.calls[1])
        await user.pilot.click(trace, offset=(3, len(trace.above) + 1))
        await until(lambda: user.main.selected is trace.bar.entry and trace.bar.kind == "model")
        await user.press("s")
        await user.sees("Turn 3")
        assert "≈ quote" in user.screen


@pytest.mark.slow
async def test_folding_gives_the_work_its_room(start):
    async with driving(await start(TOOLS, saved=store.read(copy_tea_shop())), size=(80, 24)) as user:
        await user.press("f3", "home", "w")
        await user.sees("3.8 s folded")
        folded = line_with(user, " order ")
        await user.press("f")
        await until(lambda: "folded" not in user.screen)
        whole = line_with(user, " order ")
        assert folded.count("·") < whole.count("·") / 3
        assert folded.count("▇") > whole.count("▇")
        await user.press("down", "down", "escape")
        await until(lambda: user.main.selected is user.calls[0])


@pytest.mark.slow
async def test_a_running_call_has_a_bar(start):
    async with driving(await start(TOOLS)) as user:
        user.main.inspector.action_tab("Trace")
        await user.sees("Ask the model or call a tool")
        user.app.ui.start(user.engine.runner.call("hang", {}))
        await user.sees("▇ running")
        await user.sees("… hang")
        await user.press("escape")
        await user.sees("■ hang")


@pytest.mark.slow
async def test_a_long_session_is_laid_out_in_the_background(start):
    async with driving(await start(TOOLS, saved=store.read(save(long_chat(400))))) as user:
        await user.press("f3", "3", "f4", "s")
        trace = user.main.inspector.trace
        await until(lambda: trace.count == 880)
        await user.sees("look(n=399)")
        await user.press("home")
        await user.sees("Turn 1 Quest")
        await until(lambda: getattr(user.main.selected, "text", "") == "Question 0")


@pytest.mark.slow
async def test_the_viewer_searches_a_tree_and_its_text(start):
    async with driving(await start(TOOLS)) as user:
        await user.engine.runner.call("rows", {"count": 3000})
        await user.waits(1)
        await user.press("f3", "v")
        viewer = await user.gets_dialog()
        await user.press("t")  # records open as a table
        await user.sees(".[0]")
        for key, character in [("slash", "/"), *zip("needle", "needle", strict=True)]:  # with no pause between them
            user.app.post_message(events.Key(key, character))
        await user.sees("1 of 2 ")
        await user.press("enter", "n")
        await user.sees(".[2999].note")
        assert "plain Needle" in user.screen
        await user.press("left", "y")
        await until(lambda: user.app.clipboard)
        assert json.loads(user.app.clipboard) == user.calls[0].result[2999]
        await user.press("t")
        await user.sees('"id": 3,')
        await user.sees("1 of 2 ")
        await user.press("N")
        await user.sees('"id": 2999,')
        await user.pilot.resize_terminal(90, 44)
        await until(lambda: viewer.view.rows.width < 90 and viewer.view.rows.complete)
        await user.sees('"id": 299')
        await user.press("tab", "tab")
        await user.sees("made 3000")
        await user.sees("no match")


@pytest.mark.slow
async def test_json_in_a_string_opens_as_a_tree(start):
    async with driving(await start(TOOLS)) as user:
        await user.engine.runner.call("as_text", {})
        await user.waits(1)
        await user.press("f3", "v")
        await user.gets_dialog()
        await user.press("t")
        await user.sees("▾ deep:")
        await user.press("enter")
        await user.sees('▸ deep: {"key": 1}')


@pytest.mark.slow
async def test_sessions_are_searched_titled_deleted_and_opened(start):
    tea, chat = copy_tea_shop(), save(long_chat(2))
    write("sessions/newer.jsonl", '{"at":1,"type":"session","format":9,"id":"n"}')
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+o")
        browser = await user.gets_dialog()
        await user.sees("3 sessions ")
        await user.sees("has format 9")
        await user.types("question")
        await user.sees("1 of 3 sessions")
        await user.press("ctrl+t")
        await user.sees("Title of the session")
        await user.types(" again")
        await user.press("enter")
        await until(lambda: store.read(chat).timeline.title == "Question 0 again")
        await user.press("ctrl+d")
        await user.sees("Delete this session?")
        await user.press("enter", "n")
        await until(lambda: user.app.screen is browser)
        assert chat.exists()
        await user.press("ctrl+d")
        await user.sees("Delete this session?")
        await user.press("y")
        await user.sees("0 of 2 sessions")
        assert not chat.exists()
        before = tea.read_bytes()
        await user.press("ctrl+u")
        await user.types("oolong")
        await user.press("enter")
        await user.sees("The ship comes in May.")
        assert (user.engine.session.path, tea.read_bytes()) == (tea, before)


@pytest.mark.slow
async def test_an_export_is_written_after_a_bad_path_and_opens_again(start):
    async with driving(await start(TOOLS, saved=store.read(copy_tea_shop()))) as user:
        await user.press("ctrl+s")
        await user.gets_dialog()
        await user.press("enter")
        await user.sees("sessions/tea.json")
        await user.press("l", "enter")
        await user.sees("is the session itself")
        await user.press("backspace", "enter")
        await until(Path("sessions/tea.json").exists)
        await user.press("ctrl+n", "ctrl+o")
        await user.sees("1 session ")
        await user.press("ctrl+o")
        await user.sees("Nothing in it is run.")
        await user.types("sessions/tea.json")
        await user.press("enter")
        await user.sees("tea.json is an export")
        assert len(user.calls) == 14


@pytest.mark.slow
async def test_traces_are_sent_from_the_app(start):
    with collecting() as collector:
        write(".env", f"OTEL_EXPORTER_OTLP_ENDPOINT={collector.url}")
        async with driving(await start(TOOLS, saved=store.read(copy_tea_shop()))) as user:
            await user.press("ctrl+s")
            await user.gets_dialog()
            await user.press("end", "enter")
            await user.sees(f"{collector.url}/v1/traces")
            await user.press("enter")
            await user.sees("Sent 42 spans")
    assert len(collector.received[0][2].resource_spans[0].scope_spans[0].spans) == 42


@pytest.mark.slow
@pytest.mark.parametrize("size", [(140, 44), (80, 24)], ids=["wide", "narrow"])
async def test_figures_for_the_session_and_for_all(start, size):
    save(long_chat(7))
    async with driving(await start(TOOLS, saved=store.read(copy_tea_shop())), size) as user:
        await user.press("ctrl+t")
        await user.sees("Statistics: this session")
        await user.sees("25%")
        await user.press("end")
        await user.sees("estimated tokens")
        assert re.search(r"order .* 69 +552 +15 ", user.screen)
        assert "look" not in user.screen
        await user.press("home", "s")
        await until(lambda: re.search(r"look +7 ", user.screen))


@pytest.mark.slow
async def test_text_stays_text_on_every_screen(start):
    timeline = saying_everywhere(MARKUP)
    timeline.id = "marked"
    async with driving(await start(TOOLS, saved=store.read(save(timeline)))) as user:
        user.main.select(user.calls[0])
        await user.press("f3")
        for key in "w", "v", "ctrl+t", "ctrl+o":
            await user.press(key)
            await user.gets_dialog()
            await user.sees("[/] [@click=app.quit]x \\x1b[2J")
            assert "\x1b" not in user.screen
            await user.press("escape")
            await until(lambda: user.app.screen is user.main)


@pytest.mark.slow
@pytest.mark.parametrize("silent", ["model", "tool"])
async def test_a_running_bar_grows_while_nothing_is_reported(start, model, silent):
    hold = threading.Event()
    model.script(says(hold) if silent == "model" else calls(("hang", {})))
    async with driving(await start(TOOLS, approve="all"), (140, 40)) as user:
        await user.says("Go")
        await until(lambda: model.requests)
        await user.press("f4", "3")
        trace = user.main.inspector.trace
        await until(lambda: trace.count)
        later = time.time() + 2
        await until(lambda: trace.laid_out.rows[-1][1].end > later)
        assert trace.laid_out.rows[-1][1].status == "running"
        hold.set()
