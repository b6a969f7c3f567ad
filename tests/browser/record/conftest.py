import inspect

import pytest

from pytest_webagent import Task
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.episode import Limits
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.support.browsing import scripted


@pytest.fixture
def watch(chosen):
    """`await watch(make, url, *steps)` runs an episode with the instrument `make(task)`."""

    async def watch(make, url, *steps, **options):
        class Agent(scripted(steps)):
            async def act(self, observation):
                reply = await super().act(observation)
                return await reply if inspect.isawaitable(reply) else reply

        task = Task("Try the page", url, **options)
        plan = Plan(
            task=task,
            make_agent=Agent,
            agent_is_async=True,
            limits=Limits(),
            screenshots=False,
            instruments=[make(task)],
        )
        return await run_episode(plan, fresh_page(await chosen.browser(), plan.context_options))

    return watch
