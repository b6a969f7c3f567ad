from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.task import Task
from tests.support.browsing import NOON, find, on

IN_BOTH_BROWSERS = True
STATE = """async () => [document.cookie, localStorage.length, sessionStorage.length,
    (await indexedDB.databases()).length, (await caches.keys()).length, name,
    (await navigator.permissions.query({name: 'geolocation'})).state]"""


async def test_nothing_stored_or_granted_reaches_the_next_episode(visit):
    first = await visit("<p>Hello")
    clean = await first.page.evaluate(STATE)
    await first.page.context.grant_permissions(["geolocation"])
    await first.page.evaluate("""async () => {
        document.cookie = 'a=1'; localStorage.a = sessionStorage.a = name = 'a';
        await caches.open('a'); await new Promise(ok => indexedDB.open('a').onsuccess = ok) }""")
    assert all(a != b for a, b in zip(clean, await first.page.evaluate(STATE), strict=True))
    assert await (await visit("<p>Hello")).page.evaluate(STATE) == clean


async def test_nothing_copied_selected_or_held_reaches_the_next_episode(play):
    page = """<input aria-label=From value=secret><input aria-label=To>
        <input aria-label=Middle><button onclick="document.title = event.shiftKey">Go</button>"""

    def middle(observation):
        return f"click('{find(observation, 'Middle').id}', 'middle')"

    copy = [on("From", "dblclick"), "keyboard_press('Control+c')"]
    paste = [on("To", "press", "Control+v"), middle]
    first = await play(page, *copy, *paste, "keyboard_down('Shift')", on("Go"))
    assert (find(first.final, "To").value, first.final.title) == ("secret", "true")
    second = (await play(page, *paste, on("Go"))).final
    assert find(second, "To").value is None
    assert find(second, "Middle").value is None
    assert second.title == "false"


async def test_a_users_page_is_handed_back_as_the_agent_left_it(play, chosen, site):
    site.page("/new", "<title>New</title>")
    html = """<input aria-label=Name><a href=/new target=_blank>New</a>
        <button onclick="document.title = [event.shiftKey, confirm()]">Go</button>"""
    async with fresh_page(await chosen.browser(), {"device_scale_factor": 2}) as page:
        unrelated = await page.context.new_page()
        steps = on("Name", "fill", "Ada"), on("New"), "tab_focus(0)", "keyboard_down('Shift')"
        for _ in range(2):
            episode = await play(html, *steps, page=page, screenshots=True)
            assert len(episode.final.tabs) == 2
        assert await page.input_value("input") == "Ada"
        await page.click("button")  # Playwright dismisses dialogs again.
        assert await page.evaluate("[document.title, devicePixelRatio]") == ["false,false", 2]
        assert not unrelated.is_closed()


async def test_a_users_page_gets_its_clock_back(chosen, site):
    task = Task("Wait", site.page("/", "<script>setInterval(() => ticked = true, 600)</script>"))
    async with fresh_page(await chosen.browser(), {}) as page:
        async with BrowserSession(page, task, own_context=False, clock=NOON) as session:
            await session.open()
            assert await page.evaluate("[new Date().getFullYear(), !!window.ticked]") == [2031, 0]
        await page.wait_for_function("window.ticked")
        assert await page.evaluate("new Date().getFullYear()") != 2031
        await page.reload()
        assert await page.evaluate("new Date().getFullYear()") != 2031
