import contextlib

import pytest

from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.task import Task
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.support.browsing import Visit, scripted


def pytest_generate_tests(metafunc):
    if getattr(metafunc.module, "IN_BOTH_BROWSERS", False):
        metafunc.parametrize("chosen", ["launcher", "full_launcher"], indirect=True)


@pytest.fixture
def chosen(request):
    return request.getfixturevalue(getattr(request, "param", "launcher"))


def _task(site, content, **options):
    is_url = isinstance(content, str) and content.startswith("http://")
    return Task("Try the page", content if is_url else site.page("/", content), **options)


@pytest.fixture
async def visit(chosen, site):
    """`await visit(html)` opens a page and observes it. Other keywords go to `BrowserSession`.

    `impatient` is for a test that hangs the page afterwards.
    """
    async with contextlib.AsyncExitStack() as stack:

        async def visit(
            content, *, files=(), allowed_hosts=None, context_args=None, impatient=False, **options
        ):
            task = _task(
                site,
                content,
                files=files,
                allowed_hosts=allowed_hosts,
                context_args=context_args or {},
            )
            opening = fresh_page(await chosen.browser(), task.context_args)
            page = await stack.enter_async_context(opening)
            # A busy machine reads a large page slowly, and that is no hang.
            options = {"own_context": True, "hang_seconds": 120, "settle_seconds": 5, **options}
            opened = Visit(await stack.enter_async_context(BrowserSession(page, task, **options)))
            await opened.session.open()
            await opened.look()
            if impatient:
                opened.session._hang_guard._hang_seconds = 3
            return opened

        yield visit


@pytest.fixture
def play(chosen, site):
    """`await play(html, *steps)` runs a whole episode. Other keywords go to `Task`."""

    async def play(content, *steps, screenshots=False, downloads=None, page=None, **options):
        task = _task(site, content, **options)
        plan = Plan(
            task=task,
            make_agent=scripted(steps),
            agent_is_async=True,
            limits=Limits(),
            screenshots=screenshots,
            downloads=downloads,
        )
        if page is not None:
            return await run_episode(plan, contextlib.nullcontext(page), own_context=False)
        return await run_episode(plan, fresh_page(await chosen.browser(), task.context_args))

    return play
