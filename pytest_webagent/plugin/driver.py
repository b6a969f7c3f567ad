"""The `webagent` fixture's object."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import asdict
from inspect import isclass, isroutine
from typing import TYPE_CHECKING, Any

import pytest
from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.debuggable import debuggable_page
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.browser.pages.pool import Stateless, is_plain
from pytest_webagent.browser.pages.pooled_page import PooledPage
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Attached, Standalone
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.core.watched import watch
from pytest_webagent.plugin.attempt import Attempt
from pytest_webagent.plugin.blocking import in_coroutine
from pytest_webagent.plugin.collection import BenchmarkModule
from pytest_webagent.plugin.engine import Abandoned, await_on, running_loop, wait_for
from pytest_webagent.plugin.entrants import Entrant
from pytest_webagent.plugin.identity import case_of, identify
from pytest_webagent.plugin.overrides import is_overridden
from pytest_webagent.plugin.pages import is_async, launcher_for, with_loop
from pytest_webagent.plugin.planning import plan_episode
from pytest_webagent.plugin.preflight import needs_browser
from pytest_webagent.plugin.worker import PLAYED, EpisodeError, Played
from pytest_webagent.runner import Plan
from pytest_webagent.runner.registry import find_agent

if TYPE_CHECKING:
    from pytest_webagent.plugin.run import Run

_MAY_PASS = (Ending.BROWSER, Ending.SITE, Ending.PROVIDER)


class Webagent:
    """Runs episodes for one test. Get it from the `webagent` fixture."""

    def __init__(
        self,
        run: "Run",
        request: pytest.FixtureRequest,
        agent: object,
        model: object,
        context_args: Mapping[str, Any],
    ) -> None:
        self._run, self._item, self._context_args = run, request.node, context_args
        self._settings = run.settings_for(self._item)
        self._agent, self._model = agent, run.models.find(model, self._settings)
        self._count = 0
        self._page, self._browser = (
            request.getfixturevalue(name) if is_overridden(self._item, name) else None
            for name in ("webagent_page", "webagent_browser")
        )
        own_loop = is_async(request) and needs_browser(self._item)
        self._test_launcher = launcher_for(run, request) if own_loop else None

    def run(self, task: Task, *, agent: object = None, page: object = None) -> Episode:
        """Run an agent on `task`. A failure is returned; an error, which is no score, is raised.

        `agent` is a class, an instance or a name. With `page`, the episode runs there, and the
        page stays open. Otherwise it runs on a page that holds nothing of earlier episodes.
        """
        __tracebackhide__ = True
        for attempt in self._attempts(task, agent, page, awaited=False):
            if in_coroutine() and attempt.loop is running_loop():
                raise InputError("in an async test, write `await webagent.arun(...)`")
            try:
                attempt.end(wait_for(attempt.loop, attempt.play()))
            except Abandoned:
                attempt.end_blocked()
        return _for_the_test(attempt)

    async def arun(self, task: Task, *, agent: object = None, page: object = None) -> Episode:
        """`run`, for an async test."""
        __tracebackhide__ = True
        for attempt in self._attempts(task, agent, page, awaited=True):
            try:
                attempt.end(await await_on(attempt.loop, attempt.play()))
            except Abandoned:
                attempt.end_blocked()
        return _for_the_test(attempt)

    def _attempts(
        self, task: Task, agent: object, page: object, *, awaited: bool
    ) -> Iterator[Attempt]:
        """One, and after an error that may pass, the next."""
        if not isinstance(task, Task):
            raise InputError(f"webagent runs a Task(goal=..., url=...), not {task!r}")
        task = task._within(self._context_args)
        run, page = self._run, self._page if page is None else page
        kind = find_agent(self._agent if agent is None else agent, run.roots)
        entrant = Entrant(kind, self._model if kind.takes_model else None)
        self._count += 1
        identity = identify(self._item, task, entrant, number=self._count, named=agent is None)
        played = Played(identity)
        self._item.stash.setdefault(PLAYED, []).append(played)
        if run.link is not None:
            run.link.tell("begun", asdict(identity))
        # A page or an agent that the test made would carry the last attempt into the next.
        repeatable = page is None and (isclass(kind.source) or isroutine(kind.source))
        for retry in range(1 + (self._settings.retries if repeatable else 0)):
            number = run.worker.next_attempt(identity)
            carry_on = bool(retry) or self._settings.resume
            plan = plan_episode(run, self._settings, task, entrant, identity, carry_on)
            attempt = Attempt(run, plan, identity, number)
            played.attempts.append(attempt)
            self._place(attempt, page, awaited)
            yield attempt
            episode = attempt.episode
            assert episode is not None
            if episode.ending not in _MAY_PASS or episode.fatal or run.is_stopped:
                return

    def _place(self, attempt: Attempt, page: object, awaited: bool) -> None:
        plan, browser = attempt.plan, None
        loop: asyncio.AbstractEventLoop
        if page is not None:
            _refuse_context_options(plan.task)
            if self._settings.proxy:
                raise InputError("--webagent-proxy cannot be given to a page that exists already")
            given, loop = with_loop(page, Page, "page")
            attempt.place(loop, contextlib.nullcontext(given), own_context=False)
            return
        if isinstance(plan.task, Standalone):
            loop = (awaited and running_loop()) or self._run.worker_loop()
            no_page: Any = contextlib.nullcontext()
            attempt.place(loop, no_page, own_context=False)
            return
        if self._browser is not None:
            browser, loop = with_loop(self._browser, Browser, "webagent_browser")
        else:
            launcher, loop = (awaited and self._test_launcher) or self._run.worker_browser()

        @contextlib.asynccontextmanager
        async def open_page() -> AsyncIterator[Page | PooledPage]:
            live = attempt.browser = browser or await launcher.browser()
            self._run.browser_version = live.version
            options = {**self._context_args, **plan.context_options}
            opening: contextlib.AbstractAsyncContextManager[Page | PooledPage]
            if browser is not None:
                opening = fresh_page(live, options)
            elif isinstance(plan.task, Attached):
                opening = plan.task.attached(
                    lambda own: debuggable_page(launcher, {**options, **own})
                )
            elif plan.driving == "cdp":
                opening = debuggable_page(launcher, options)
            elif not self._settings.headed and _leaves_no_trace(plan, options):
                opening = launcher.pool.lend(live, options, plan.task, self._following())
            else:
                opening = fresh_page(live, options)
            async with opening as fresh:
                yield fresh

        attempt.place(loop, open_page(), own_context=True)

    def _following(self) -> Task | None:
        """The task to open meanwhile. xdist's workers leave no core or memory to spare for that."""
        here, after = self._item.parent, self._run.worker.next_item
        if self._run.link or not (isinstance(here, BenchmarkModule) and after):
            return None
        case = case_of(after) if after.parent is here else None
        return case.task if case and isinstance(case.task, Stateless) else None


def _leaves_no_trace(plan: Plan, options: Mapping[str, Any]) -> bool:
    """The pages store nothing, and no code but theirs and ours gets to touch them."""
    task = plan.task
    others = plan.driving or plan.guards or plan.instruments or task.setup or task.teardown
    return (
        isinstance(task, Stateless)
        and not (others or task.allowed_hosts or task.clock)
        and is_plain(plan.limits.actions, options)
    )


def _refuse_context_options(task: Task) -> None:
    """A context takes them only when it is made. A benchmark's task adapts the page itself."""
    if type(task) is Task and task.context_options:
        raise InputError(
            f"the task sets {', '.join(task.context_options)}, which cannot be given to a page "
            "that exists already. Leave out `page`, or set them in webagent_context_args."
        )


def _for_the_test(attempt: Attempt) -> Episode:
    """Raise the attempt's error, or return its episode and watch what the test reads of it."""
    __tracebackhide__ = True
    episode = attempt.episode
    assert episode is not None
    if episode.ending.is_error:
        raise EpisodeError(f"{episode.ending}: {episode.detail}")
    watched, attempt.read = watch(episode)
    return watched
