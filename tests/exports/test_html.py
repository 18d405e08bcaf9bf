"""The HTML export in a real browser."""

import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect
from support.recorded import saying_everywhere, tea_shop

from playground import exports

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on the PATH")


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=BROWSER, args=["--disable-quic"])
        yield browser
        await browser.close()


@pytest.fixture
async def view(browser):
    """Open an export. The page's own policy is lifted, so that it cannot hide a fault in escaping."""
    context = await browser.new_context(bypass_csp=True, offline=True)

    async def view(timeline):
        path = Path("export.html").resolve()
        path.write_text(exports.render(timeline, "html"), encoding="utf-8")
        page, requests = await context.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        await page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        return page

    yield view
    await context.close()


@pytest.mark.slow
async def test_text_from_tools_and_models_stays_text(view):
    text = "\n\"'></title></style></pre></a><script>ran=1</script><img src=x onerror=ran=1> &lt; <!--"
    shape = "[...document.querySelectorAll('*')].map(each => each.tagName + each.getAttributeNames())"
    hostile, plain = await view(saying_everywhere(text)), await view(saying_everywhere("plain"))
    assert await hostile.evaluate(shape) == await plain.evaluate(shape)
    assert await hostile.evaluate("window.ran") is None
    assert await hostile.locator(".prompt pre").text_content() == text
    assert await hostile.locator("h4:text-is('Result') + pre").text_content() == text


@pytest.mark.slow
async def test_bars_and_cells_lead_to_each_other_and_details_unfold(view):
    page = await view(tea_shop())
    links = "[...document.links].filter(link => !document.getElementById(link.hash.slice(1))).length"
    assert await page.evaluate(links) == 0
    await page.locator(".row.span", has_text="SELECT stock").click()
    cell = page.locator(":target")
    await expect(cell.locator("summary").first).to_contain_text('order(item="oolong", card="[masked]")')
    await expect(cell.get_by_text("charging [masked]")).to_be_hidden()
    await cell.locator("summary").first.click()
    await expect(cell.get_by_text("charging [masked]")).to_be_visible()
    await cell.get_by_role("link", name="waiting for approval 4.0 s").click()
    await expect(page.locator(".row.call:target")).to_contain_text("order")


@pytest.mark.slow
async def test_human_waiting_folds_away(view):
    page = await view(tea_shop())
    row = page.locator(".row.call", has_text="order").first

    async def waiting_to_running():
        waiting, running = [await row.locator(kind).bounding_box() for kind in ("i.approval", "i.run")]
        return waiting["width"] / running["width"]

    assert await waiting_to_running() < 3
    await page.get_by_label("Fold human waiting").uncheck()
    assert await waiting_to_running() == pytest.approx(4000 / 122, rel=0.05)


@pytest.mark.slow
async def test_dark_and_light(view):
    page = await view(tea_shop())
    body, light, dark = page.locator("body"), "rgb(255, 255, 255)", "rgb(20, 22, 26)"
    await expect(body).to_have_css("background-color", light)
    await page.emulate_media(color_scheme="dark")
    await expect(body).to_have_css("background-color", dark)
    await page.get_by_label("Light").check()
    await expect(body).to_have_css("background-color", light)
