import asyncio
import contextlib

import pytest

from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.browser.pages import pool as reuse
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.pages.pool import PagePool, is_plain
from pytest_webagent.core.actions import CUSTOM
from pytest_webagent.core.episode import Limits
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan

STATE = """async () => [document.cookie, localStorage.length, sessionStorage.length, name,
    history.length, scrollX, scrollY, document.referrer, document.querySelectorAll(':hover').length,
    performance.getEntriesByType('navigation')[0].type, Date.now(), document.hasFocus()]"""
# The caret blinks in real time, so two screenshots would differ by chance.
NO_CARET = "document.documentElement.style.caretColor = 'transparent'"
TASK, OTHER = MiniWoBTask.of("scroll-text", 3), MiniWoBTask.of("scroll-text", 4)
OPTIONS = TASK.context_options
# The wheel turns where the pointer is, and a paste shows what was copied.
PROBE = (
    "scroll(0, 60)",
    "mouse_click(120, 245)",
    "keyboard_press('Control+v')",
    "keyboard_type('a')",
)
MESS = (
    "mouse_click(120, 245)",
    "keyboard_type('left')",
    "keyboard_press('Control+a')",
    "keyboard_press('Control+c')",
    "mouse_move(60, 130)",
    "scroll(0, 200)",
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
        async with opening as opened:
            pages.append(getattr(opened, "page", opened))
            yield opened

    plan = Plan(task=task, make_agent=Agent, agent_is_async=True, limits=Limits())
    episode = await run_episode(plan, noting())
    assert episode.ending == "infeasible"
    assert [step.error for step in episode.steps if step.error] == [*errors]
    pictures = [step.observation.screenshot for step in episode.steps]
    return pages[0], (episode.digest, states, pictures)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """A busy machine would run past these limits, and get a new page where a kept one is meant."""
    monkeypatch.setattr(reuse, "_OPENING_SECONDS", 120)
    monkeypatch.setattr(reuse, "_RESET_SECONDS", 120)


@pytest.fixture
async def on_pool(chromium):
    pool, before = PagePool(), set(chromium.contexts)

    def on_pool(*steps, task=TASK, following=None, options=OPTIONS, errors=()):
        opening = pool.page_for(chromium, options, task, following)
        return play(opening, *steps, task=task, errors=errors)

    yield on_pool
    for context in set(chromium.contexts) - before:
        await context.close()


@pytest.fixture(scope="module")
async def in_new_page(chromium):
    return (await play(fresh_page(chromium, OPTIONS), *PROBE))[1]


async def test_a_kept_page_cannot_be_told_from_a_new_one(on_pool, in_new_page):
    first, _ = await on_pool(*MESS)
    assert await on_pool(*PROBE) == (first, in_new_page)


async def test_nor_can_one_that_was_opened_during_the_episode_before(on_pool, in_new_page):
    first, _ = await on_pool(*MESS)
    second, _ = await on_pool(*MESS, task=OTHER, following=TASK)
    loads = []
    first.on("load", loads.append)
    assert await on_pool(*PROBE) == (first, in_new_page)
    assert (loads, second.is_closed()) == ([], True)


async def test_a_page_that_was_opened_in_vain_is_dropped(on_pool, in_new_page):
    first, _ = await on_pool()
    second, _ = await on_pool(*MESS, following=OTHER)
    assert await on_pool(*PROBE) == (second, in_new_page)
    assert first.is_closed()


async def test_so_is_one_that_was_too_slow_to_open(on_pool, in_new_page, monkeypatch):
    first, _ = await on_pool()
    monkeypatch.setattr(reuse, "_OPENING_SECONDS", 0)
    second, _ = await on_pool(*MESS, task=OTHER, following=TASK)
    assert await on_pool(*PROBE) == (second, in_new_page)
    assert first.is_closed()


async def test_copied_text_is_gone_though_its_page_was_not_kept(on_pool, in_new_page):
    await on_pool()
    second, _ = await on_pool(*MESS, "mouse_down(5, 5)", following=TASK)
    assert second.is_closed()
    assert (await on_pool(*PROBE))[1] == in_new_page


async def test_opening_the_next_task_leaves_a_drop_down_open(full_launcher):
    """It would close if the other page took the focus."""
    browser, pool, task = (
        await full_launcher.browser(),
        PagePool(),
        MiniWoBTask.of("choose-list", 0),
    )
    dropped, opened = asyncio.Event(), asyncio.Event()

    class Late(MiniWoBTask):
        async def open(self, page):
            await dropped.wait()
            goal = await super().open(page)
            opened.set()
            return goal

    first, _ = await play(pool.page_for(browser, OPTIONS, TASK), "mouse_click(120, 245)")
    async with pool.page_for(browser, OPTIONS, task, Late.of("enter-text", 0)) as pooled:
        await task.open(pooled.page)
        await pooled.page.click("select")
        await pooled.page.wait_for_selector("select:open")
        dropped.set()
        await asyncio.wait_for(opened.wait(), reuse._OPENING_SECONDS)
        await first.screenshot()
        assert await pooled.page.locator("select:open").count() == 1
    await first.context.close()


async def test_copied_text_is_gone_though_the_caret_was_left_in_a_password_field(on_pool):
    task = MiniWoBTask.of("login-user", 0)
    tab, select, copy, paste = (
        f"keyboard_press({key!r})" for key in ("Tab", "Control+a", "Control+c", "Control+v")
    )
    steps = tab, paste, "keyboard_type('left')", select, copy, tab
    first, (digest, *_) = await on_pool(*steps, task=task)
    page, (again, *_) = await on_pool(*steps, task=task)
    assert (page, again) == (first, digest)


async def test_a_page_is_not_kept_if_its_episode_could_have_marked_it(on_pool):
    page, _ = await on_pool("mouse_down(5, 5)")
    assert page.is_closed()

    page, _ = await on_pool()
    await page.context.new_page()
    again, _ = await on_pool()
    assert page.is_closed()

    await on_pool(options={**OPTIONS, "locale": "fr-FR"})
    assert again.is_closed()


async def test_an_earlier_episode_is_not_in_the_history(on_pool):
    first, _ = await on_pool()
    page, _ = await on_pool("go_back()", errors=["there is no earlier page in this tab"])
    assert page is first
    await on_pool(f"goto('{TASK.url}#top')")
    assert page.is_closed()


def test_a_page_is_not_kept_from_the_users_code_or_files(monkeypatch):
    monkeypatch.setitem(CUSTOM, "mine", None)
    assert is_plain("all", OPTIONS)
    assert not is_plain("miniwob_all,mine", OPTIONS)
    assert not is_plain("miniwob_all", {"storage_state": "state.json"})
