import pytest

from pytest_webagent.core.task import Task
from tests.support.browsing import scripted
from tests.support.episodes import play


@pytest.fixture
def run(launcher, site):
    """`await run(html, guard, *steps)` plays an episode. Forms can post to /done and /write."""

    async def run(html, guard, *steps, **options):
        site.page("/done", "Done")
        site.page("/write", "<title>Written</title>")
        task = Task("Try", site.page("/", html), **options)
        return await play(task, scripted(steps), launcher=launcher, guards=[guard])

    return run
