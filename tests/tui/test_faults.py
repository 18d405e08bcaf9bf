"""Keys that come too early or twice do no harm, and a fault in one view is shown while the app goes on."""

import asyncio
import gc
import weakref

import pytest
from rich.style import Style
from support import until, write
from support.driving import driving
from textual import events
from textual.widgets import Static

from playground.tui.forms.arguments_dialog import ArgumentsDialog
from playground.tui.widgets.dialogs import ChoiceDialog, Confirm, TextDialog

pytestmark = pytest.mark.slow

TOOLS = """
    from typing import Literal
    def echo(text: str = "hi", kind: Literal["a", "b"] = "a", items: list[int] = []): return f"said {text} {kind}"
"""


def burst(user, *keys):
    """All are queued before the first is handled."""
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))


def broken(*arguments, **named):
    raise RuntimeError("out of [/] ink")


def take_faults(user):
    faults = list(user.app.faults.values())
    user.app.faults.clear()
    assert faults and all("out of [/] ink" in each for each in faults)
    return faults


@pytest.mark.parametrize("key", ["w", "3"])
async def test_the_trace_shows_the_latest_calls_while_a_tool_or_a_problem_is_selected(start, key):
    write("tools/bad.py", "def bad(:")
    async with driving(await start(TOOLS)) as user:
        await user.engine.runner.call("echo", {})
        await user.waits(calls=1)
        catalog = user.engine.catalog
        for selected in catalog.tools["echo"], catalog.problems[0]:
            await user.press("f2")
            user.main.select(selected)
            await user.press(key)
            await user.sees("By hand")
            await user.press("escape")


async def test_a_dialog_gives_its_first_result_and_closes_no_other_screen(start):
    async with driving(await start(TOOLS)) as user:
        results = []
        await user.app.push_screen(below := Confirm("Below", "?", "yes", "no"), results.append)
        await user.app.push_screen(above := TextDialog("Above", str, text="typed"), results.append)
        burst(user, "enter", "enter", "enter")
        await until(lambda: results)
        above.dismiss("late")
        await user.pilot.pause()
        assert (results, user.app.screen) == (["typed"], below)


async def test_a_dialog_that_is_closed_under_another_goes_when_that_does(start):
    async with driving(await start(TOOLS)) as user:
        results = []
        await user.app.push_screen(below := Confirm("Below", "?", "yes", "no"), results.append)
        await user.app.push_screen(above := Confirm("Above", "?", "yes", "no"), results.append)
        below.dismiss(False)
        assert user.app.screen is above
        await user.press("y")
        await until(lambda: len(results) == 2)
        assert (results, user.app.screen) == ([True, False], user.main)


async def test_a_dialog_may_be_closed_before_it_has_opened(start):
    async with driving(await start(TOOLS)) as user:
        user.app.push_screen(dialog := TextDialog("Brief", str))
        dialog.dismiss(None)
        await until(lambda: not dialog.is_attached)
        assert user.app.screen is user.main


async def test_the_palette_closes_once(start):
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+p")
        palette = await user.gets_dialog()
        palette.dismiss()
        palette.dismiss()
        await user.pilot.pause()
        assert user.app.screen is user.main


@pytest.mark.parametrize("keys", [["ctrl+s"] * 3, ["ctrl+t", "ctrl+s"], ["ctrl+t", "ctrl+t", "ctrl+s"]])
async def test_a_form_that_is_submitted_as_it_opens_gives_all_its_values(start, keys):
    async with driving(await start(TOOLS)) as user:
        engine, results, values = user.engine, [], {"text": "early", "kind": "b"}
        spec = engine.catalog.tools["echo"]
        burst(user, *keys)
        form = ArgumentsDialog("Call", spec, values, lambda given: engine.runner.validate("echo", given))
        user.app.push_screen(form, results.append)
        await until(lambda: results)
        assert [each.arguments for each in results] == [values]


@pytest.mark.parametrize(
    ("keys", "entered"),
    [
        (["end", "backspace", "ctrl+s"], {"text": "50", "kind": "b"}),
        (["end", "1", "backspace", "2", "home", "3", "enter"], {"text": "35002", "kind": "b"}),
        (["end", "7", "ctrl+t", "ctrl+s"], {"text": "5007", "kind": "b"}),
    ],
)
async def test_keys_that_arrive_together_take_effect_in_order(start, keys, entered):
    async with driving(await start(TOOLS)) as user:
        engine, results, values = user.engine, [], {"text": "500", "kind": "b"}
        spec = engine.catalog.tools["echo"]
        form = ArgumentsDialog("Call", spec, values, lambda given: engine.runner.validate("echo", given))
        user.app.push_screen(form, results.append)
        await user.gets_dialog()
        burst(user, *keys)
        await until(lambda: results)
        assert results[0].arguments == entered


async def test_a_list_item_is_removed_once(start):
    async with driving(await start(TOOLS)) as user:
        spec = user.engine.catalog.tools["echo"]
        await user.app.push_screen(form := ArgumentsDialog("Call", spec, {"items": [1, 2]}, broken))
        first = form.query("ListEditor Field").first()
        first.action_remove()
        first.action_remove()
        await until(lambda: not first.is_attached)
        await user.press("escape")
        assert form.draft == {"items": [2]}


async def test_a_removed_text_box_may_be_drawn_before_the_next_layout(start):
    async with driving(await start(TOOLS)) as user:
        spec = user.engine.catalog.tools["echo"]
        await user.app.push_screen(form := ArgumentsDialog("Call", spec, {"items": [111, 222]}, broken))
        await user.sees("111")
        box = form.query("ListEditor TextBox").first()
        with user.app.batch_update():  # which holds the layout back
            box.refresh()  # or its styles would come from a cache
            await box.remove()
            assert box in form._compositor.visible_widgets
            assert "111" not in user.screen and "222" in user.screen
        assert not user.app.faults


@pytest.mark.parametrize(
    ("target", "key"),
    [
        ("notebook.cells.Cells.draw", "1"),
        ("inspector.call_details.call_page", "1"),
        ("traces.trace.lay_out", "3"),
        ("traces.trace.TraceView.draw", "3"),
        ("tools.tool_list.ToolList.line", "1"),
    ],
)
async def test_a_view_that_cannot_be_drawn_says_so_and_the_rest_goes_on(start, monkeypatch, target, key):
    async with driving(await start(TOOLS)) as user:
        await user.press("f2", key)
        with monkeypatch.context() as patch:
            patch.setattr(f"playground.tui.{target}", broken)
            user.main.follow()
            await user.says("/call echo text=one")
            await user.waits(calls=1)
            await user.sees("✗ This could not be")
            await user.sees("A fault in the playground itself")
            await user.says("/call echo text=two")
            await user.waits(calls=2)
        notes = [each for each in user.engine.timeline.entries if "itself" in getattr(each, "text", "")]
        assert [note.detail for note in notes] == take_faults(user) and len(notes) == 1
        user.app.clear_notifications()
        await user.says("/call echo text=three")
        await user.sees("said three")


@pytest.mark.parametrize("where", ["handler", "action", "timer", "worker", "layout", "mount"])
async def test_a_widget_that_fails_goes_on_taking_keys(start, monkeypatch, where):
    class Unmeasurable(Static):
        render = broken

    class Unmountable(Static):
        on_mount = broken

    async def work():
        await asyncio.sleep(0)
        broken()

    async with driving(await start(TOOLS)) as user:
        box = user.main.prompt.box
        if where == "action":
            monkeypatch.setattr(box, "action_newline", broken)
            await user.press("ctrl+j")
        elif where in ("layout", "mount"):
            await user.main.mount(widget := Unmeasurable() if where == "layout" else Unmountable())
        else:
            {
                "handler": lambda: box.call_later(broken),
                "timer": lambda: box.set_interval(0.01, broken, repeat=3),
                "worker": lambda: box.run_worker(work),
            }[where]()
        await user.sees("A fault in the playground itself")
        await user.says("/call echo text=on")
        await user.sees("said on")
        if where == "layout":
            await widget.remove()
        take_faults(user)


async def test_a_fault_that_the_app_survives_still_fails_a_test(start):
    with pytest.raises(AssertionError, match="out of"):
        async with driving(await start(TOOLS)) as user:
            user.main.call_later(broken)
            await user.sees("A fault in the playground itself")


async def test_a_list_with_no_room_can_be_paged(start):
    async with driving(await start(TOOLS), (1, 1)) as user:
        await user.press("ctrl+s")
        dialog = await user.gets_dialog()
        await user.press("pagedown", "pageup")
        assert dialog.focused.highlighted == 0


async def test_a_click_on_an_option_that_has_gone_does_nothing(start):
    async with driving(await start(TOOLS)) as user:
        await user.press("ctrl+s")
        dialog = await user.gets_dialog()
        options = dialog.focused
        gone = Style(meta={"option": options.option_count})
        options.post_message(events.Click(options, 0, 0, 0, 0, 1, False, False, False, style=gone))
        await user.press("down")
        assert (user.app.screen, options.highlighted) == (dialog, 1)


async def test_a_click_on_a_suggestion_that_has_gone_does_nothing(start):
    async with driving(await start(TOOLS)) as user:
        await user.types("hello")
        suggestions = user.main.query_one("Suggestions")
        suggestions.post_message(events.Click(suggestions, 0, 0, 0, 0, 1, False, False, False))
        await user.press("x")
        assert (user.main.prompt.box.text, user.app.faults) == ("hellox", {})


async def test_a_check_may_end_while_its_dialog_closes(start):
    async with driving(await start(TOOLS)) as user:
        await user.press("f9")
        dialog = await user.gets_dialog()
        await dialog.remove_children()  # as Textual does before it unmounts the dialog
        dialog._source.on_change()
        await user.pilot.pause()
        assert not user.app.faults


async def test_undoing_more_lines_than_the_box_holds(start):
    async with driving(await start(TOOLS)) as user:
        await user.types("line\n" * 15)
        await user.press("ctrl+z")
        assert user.main.prompt.box.text == ""


async def test_the_notebook_draws_its_own_cells_until_it_hears_of_another_branch(start):
    async with driving(await start(TOOLS)) as user:
        await user.engine.ask("the first")
        await user.waits()
        timeline = user.engine.timeline
        timeline.branch.entries, shown = [], timeline.branch.entries
        user.main.notebook.redraw()
        assert "the first" in user.screen
        timeline.branch.entries = shown


@pytest.mark.parametrize("key", ["c", "w", "f1", "ctrl+p"])
async def test_a_closed_dialog_is_freed(start, key):
    async with driving(await start(TOOLS)) as user:
        await user.press("f2", key)
        await user.gets_dialog()
        parts = weakref.WeakSet(each._styles_cache for each in user.app.screen.query("*"))
        assert parts
        await user.press("escape")
        await user.waits_for_stillness()
        await until(lambda: gc.collect() is not None and not parts)


@pytest.mark.parametrize("dialog", [lambda: ChoiceDialog("Choose", {"a": ("A", "")}), lambda: TextDialog("Type", str)])
async def test_a_dialog_may_open_as_the_app_ends(start, dialog):
    async with driving(await start(TOOLS)) as user:
        asyncio.get_running_loop().call_soon(user.app.push_screen, opened := dialog())
    await until(lambda: opened._mounted_event.is_set())
    assert user.app.faults == {}
