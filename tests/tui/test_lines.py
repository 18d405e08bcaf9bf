"""The views that draw their own lines."""

from rich.segment import Segment
from support import until
from textual.app import App
from textual.containers import Vertical
from textual.strip import Strip

from playground.tui.widgets.lines import DrawingView


async def test_a_view_that_appears_during_a_scroll_is_drawn():
    """Textual then lays it out early, and never says that it was shown or resized."""
    view = DrawingView(lambda width, colours: [Strip([Segment("drawn")])])
    panel, app = Vertical(view), App()
    panel.display = False
    async with app.run_test() as pilot:
        await app.mount(panel)
        await pilot.pause()
        panel.display = True
        app.screen._compositor.reflow_visible(app.screen, app.size)
        assert view in app.screen._compositor.full_map
        await until(lambda: view.text == "drawn")
