import contextlib

from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.browser.launch import fresh_page
from pytest_webagent.browser.reuse import Shelf, is_plain
from pytest_webagent.core.catalog import CUSTOM
from pytest_webagent.core.episode import Limits
from pytest_webagent.runner import Plan, run_episode

STATE = """async () => [document.cookie, localStorage.length, sessionStorage.length, name,
    history.length, scrollX, scrollY, document.referrer, document.querySelectorAll(':hover').length,
    performance.getEntriesByType('navigation')[0].type, Date.now(), document.hasFocus()]"""
# The caret blinks in real time, so two screenshots would differ by chance.
NO_CARET = "document.documentElement.style.caretColor = 'transparent'"
TASK = MiniWoBTask.of("scroll-text", 3)
# The wheel turns where the pointer is, and a paste shows what was copied.
PROBE = (
    "scroll(0, 60)",
    "mouse_click(120, 245)",
    "keyboard_press('Control+v')",
    "keyboard_type('a')",
)


async def play(opening, *steps, task=TASK, errors=()):
    """The page, and all that could tell it from another."""
    pages, states = [], []

    class Agent:
        async def act(self, observation):
            await pages[0].evaluate(NO_CARET)
            states.append(await pages[0].evaluate(STATE))
            return [*steps, "report_infeasible('')"][observation.step]

    @contextlib.asynccontextmanager
    async def noting():
        async with opening as page:
            pages.append(page)
            yield page

    plan = Plan(task=task, make_agent=Agent, agent_is_async=True, limits=Limits())
    episode = await run_episode(plan, noting())
    assert episode.ending == "infeasible"
    assert [step.error for step in episode.steps if step.error] == [*errors]
    pictures = [step.observation.screenshot for step in episode.steps]
    return pages[0], (episode.digest, states, pictures)


async def test_a_kept_page_cannot_be_told_from_a_new_one(launcher):
    browser, shelf, options = await launcher.browser(), Shelf(), TASK.context_options
    _, expected = await play(fresh_page(browser, options), *PROBE)
    copy = "keyboard_press('Control+a')", "keyboard_press('Control+c')"
    mess = (
        "mouse_click(120, 245)",
        "keyboard_type('left')",
        *copy,
        "mouse_move(60, 130)",
        "scroll(0, 200)",
    )
    first, _ = await play(shelf.page(browser, options), *mess)
    assert await play(shelf.page(browser, options), *PROBE) == (first, expected)
    await first.context.close()


async def test_copied_text_is_gone_though_the_caret_was_left_in_a_password_field(launcher):
    browser, shelf, task = await launcher.browser(), Shelf(), MiniWoBTask.of("login-user", 0)
    tab, select, copy, paste = (
        f"keyboard_press({key!r})" for key in ("Tab", "Control+a", "Control+c", "Control+v")
    )
    steps = tab, paste, "keyboard_type('left')", select, copy, tab
    first, (digest, *_) = await play(shelf.page(browser, task.context_options), *steps, task=task)
    page, (again, *_) = await play(shelf.page(browser, task.context_options), *steps, task=task)
    assert (page, again) == (first, digest)
    await page.context.close()


async def test_a_page_is_not_kept_if_its_episode_could_have_marked_it(launcher):
    browser, shelf, options = await launcher.browser(), Shelf(), TASK.context_options
    page, _ = await play(shelf.page(browser, options), "mouse_down(5, 5)")
    assert page.is_closed()

    page, _ = await play(shelf.page(browser, options))
    await page.context.new_page()
    again, _ = await play(shelf.page(browser, options))
    assert page.is_closed()

    other, _ = await play(shelf.page(browser, {**options, "locale": "fr-FR"}))
    assert again.is_closed()
    await other.context.close()


async def test_an_earlier_episode_is_not_in_the_history(launcher):
    browser, shelf, options = await launcher.browser(), Shelf(), TASK.context_options
    first, _ = await play(shelf.page(browser, options))
    refusal = "there is no earlier page in this tab"
    page, _ = await play(shelf.page(browser, options), "go_back()", errors=[refusal])
    assert page is first
    await play(shelf.page(browser, options), f"goto('{TASK.url}#top')")
    assert page.is_closed()


def test_a_page_is_not_kept_from_the_users_code_or_files(monkeypatch):
    monkeypatch.setitem(CUSTOM, "mine", None)
    assert is_plain("all", TASK.context_options)
    assert not is_plain("miniwob_all,mine", TASK.context_options)
    assert not is_plain("miniwob_all", {"storage_state": "state.json"})
