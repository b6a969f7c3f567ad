"""The object that the `webagent` fixture gives a test."""

import asyncio
import contextlib
from bdb import BdbQuit
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import pytest
from playwright.async_api import Browser, Page

from pytest_webagent.browser.pages.episode_page import EpisodePage
from pytest_webagent.browser.pages.launch import debuggable_page, fresh_page
from pytest_webagent.browser.pages.pool import Stateless, is_plain
from pytest_webagent.browser.playwright_internals import is_sync
from pytest_webagent.core.environment import Attached, Standalone
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import (
    Task,
    already_at,
    is_address,
    is_relative,
    on_site,
    with_answer_read,
)
from pytest_webagent.core.text import printable
from pytest_webagent.plugin.collect.benchmarks import case_of, is_generated, needs_browser
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.overrides import is_overridden
from pytest_webagent.plugin.execute.pages import is_async, launcher_for, with_loop
from pytest_webagent.plugin.execute.reporter import EpisodeError, EpisodeReporter
from pytest_webagent.plugin.execute.secrecy import keep_secret
from pytest_webagent.plugin.execute.sync_playwright import run_on_sync_page
from pytest_webagent.plugin.xdist.processes import has_spare_core
from pytest_webagent.redaction import in_context, redacted, secrets_of
from pytest_webagent.results.wording import one_line
from pytest_webagent.runner.attempts import Attempt, attempts_at
from pytest_webagent.runner.builder import EpisodeSpec, PlanBuilder
from pytest_webagent.runner.event_loop import (
    LoopBlocked,
    await_on,
    in_coroutine,
    running_loop,
    wait_for,
)
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.shared_browser import SharedBrowser

if TYPE_CHECKING:
    from pytest_webagent.plugin.execute.returns import ReturnType

_LAST_STEPS = 3
_Playing = tuple[asyncio.AbstractEventLoop, Coroutine[Any, Any, Episode]]


class Webagent:
    """Runs episodes for one test. Get it from the `webagent` fixture."""

    def __init__(
        self,
        request: pytest.FixtureRequest,
        agent: object,
        model: object,
        context_args: Mapping[str, Any],
        *,
        matrix: Matrix,
        builder: PlanBuilder,
        reporter: EpisodeReporter,
        browser: SharedBrowser,
    ) -> None:
        self._request, self._item, self._context_args = request, request.node, context_args
        self._matrix, self._builder, self._reporter, self._shared = (
            matrix,
            builder,
            reporter,
            browser,
        )
        self._settings = matrix.settings_for(self._item)
        self._agent, self._model = agent, matrix.models.find(model, self._settings)
        self._count = 0
        self._debugs = bool(request.config.getoption("usepdb", False))
        self._page, self._browser = (
            request.getfixturevalue(name) if is_overridden(self._item, name) else None
            for name in ("webagent_page", "webagent_browser")
        )
        own_loop = is_async(request) and needs_browser(self._item)
        self._test_launcher = launcher_for(browser, request) if own_loop else None

    def run(
        self, task: Task | str, *, agent: object = None, page: object = None, returns: Any = None
    ) -> Episode:
        """Run an agent on a task, or on a goal alone.

        An error, which is no score, is raised. A task's failure is returned, and a goal that the
        agent does not finish fails the test here. `agent` is a class, an instance or a name. With
        `page`, the episode runs there, and the page stays open. Otherwise it runs on a page that
        holds nothing of earlier episodes. With `returns`, the episode's `value` is the agent's
        answer as that type, and any other answer fails the test here.
        """
        __tracebackhide__ = True
        page, wanted = self._page_for(page, awaited=False), _return_type(returns)
        for attempt in self._attempts(task, agent, page, wanted):
            loop, playing = self._play(attempt, page, awaited=False)
            if in_coroutine() and loop is running_loop():
                playing.close()
                raise InputError("in an async test, write `await webagent.arun(...)`")
            try:
                sync = is_sync(page)
                attempt.end(run_on_sync_page(page, playing) if sync else wait_for(loop, playing))
            except LoopBlocked:
                attempt.end_blocked()
        return self._result(attempt, wanted, must_finish=isinstance(task, str))

    async def arun(
        self, task: Task | str, *, agent: object = None, page: object = None, returns: Any = None
    ) -> Episode:
        """Run an agent from an async test. It takes the same arguments as `run`."""
        __tracebackhide__ = True
        page, wanted = self._page_for(page, awaited=True), _return_type(returns)
        for attempt in self._attempts(task, agent, page, wanted):
            try:
                attempt.end(await await_on(*self._play(attempt, page, awaited=True)))
            except LoopBlocked:
                attempt.end_blocked()
        return self._result(attempt, wanted, must_finish=isinstance(task, str))

    def _page_for(self, given: object, *, awaited: bool) -> object:
        """The test's own page, from the call or from an overridden fixture, or None."""
        page = self._page if given is None else given
        if is_sync(page) and (awaited or in_coroutine()):
            raise InputError(
                "a page of Playwright's sync API needs a sync test and `webagent.run`. In an "
                "async test, use the fixture webagent_page"
            )
        return page

    def _result(
        self, attempt: Attempt, wanted: "ReturnType | None", *, must_finish: bool
    ) -> Episode:
        """Return the last attempt's episode to the test, or raise what fails the test."""
        __tracebackhide__ = True
        episode, fault = attempt.episode, None
        assert episode is not None
        if (must_finish or wanted) and not episode.ending.is_finished:
            fault = f"the agent did not finish ({episode.ending}): {episode.detail}"
        elif wanted:
            try:
                attempt.episode = replace(episode, value=wanted.read(episode.answer))
            except ValueError as error:
                fault = str(error)
        if isinstance(attempt.crash, pytest.exit.Exception | BdbQuit):  # `quit` in the debugger.
            pytest.exit("Quitting debugger")
        try:
            watched = self._reporter.hand_to_test(self._item, attempt)
        except EpisodeError as error:
            if self._debugs and attempt.crash:  # The debugger opens in the innermost frame.
                raise error.with_traceback(attempt.crash.__traceback__) from None
            raise
        if wanted:
            _ = watched.answer  # The value is made of it.
        if fault:
            _ = watched.ending  # A test that catches this error has seen how the episode ended.
            raise AssertionError("\n".join([printable(fault), *_last_steps(episode)]))
        return watched

    def _attempts(
        self, task: Task | str, agent: object, page: object, wanted: "ReturnType | None"
    ) -> Iterator[Attempt]:
        """Yield the attempts at one episode, and note each for the test's report."""
        if isinstance(task, str) and task.strip():
            task = Task(task)
        if not isinstance(task, Task):
            raise InputError(f"webagent runs a goal or a Task(goal=..., url=...), not {task!r}")
        task = self._located(with_answer_read(task) if wanted else task, page)
        item, task = self._item, in_context(task, self._context_args)
        if secrets := secrets_of(task):
            keep_secret(item.config, secrets)
        pair = self._matrix.pair(self._agent if agent is None else agent, self._model)
        self._count += 1
        identity = self._matrix.identify(item, task, pair, number=self._count, named=agent is None)
        played = self._reporter.begin_episode(item, identity)
        provisional = None if is_generated(item) else played.provisional
        spec = EpisodeSpec(self._settings, task, pair, identity, provisional)
        for attempt in attempts_at(self._builder, spec, self._reporter.last_attempts):
            played.attempts.append(attempt)
            if wanted:
                briefing = attempt.plan.briefing + wanted.instructions
                attempt.plan = replace(attempt.plan, briefing=briefing)
            with self._reporter.running.playing(identity, attempt.number, secrets) as on_step:
                attempt.plan = replace(attempt.plan, on_step=on_step)
                yield attempt
            # A page that the test made would carry this attempt's state into the next.
            if page is not None or self._reporter.process.is_stopped:
                return

    def _located(self, task: Task, page: object) -> Task:
        """The task with a whole address as its `url`: on the test's site, or where the page is."""
        if is_relative(task.url):
            site = self._request.getfixturevalue("webagent_site_url")
            if not site:
                raise InputError(
                    f"the url {redacted(task.url)!r} is relative, and no site is named. Pass "
                    "--base-url (of pytest-base-url), or define the fixture webagent_site_url"
                )
            if not is_address(str(site)):
                raise InputError(
                    "webagent_site_url must be an address that starts with http:// or https://, "
                    f"not {redacted(str(site))!r}"
                )
            return on_site(task, str(site))
        if task.url or isinstance(task, Standalone):
            return task
        if page is None:
            raise InputError(
                "the agent has no page to start on. Pass the test's own as `page=page`, or give "
                "the task a url, as in Task(goal, url)"
            )
        return already_at(task, with_loop(page, Page, "page")[0].url)

    def _play(self, attempt: Attempt, page: object, *, awaited: bool) -> _Playing:
        """The event loop on which an attempt must run, and the coroutine that runs it."""
        plan = attempt.plan
        opening: Any
        if page is not None:
            _refuse_context_options(plan.task)
            if self._settings.proxy:
                raise InputError("--webagent-proxy cannot be given to a page that exists already")
            given, loop = with_loop(page, Page, "page")
            opening = contextlib.nullcontext(EpisodePage(given, of_test=True))
        elif isinstance(plan.task, Standalone):
            loop, opening = (
                (awaited and running_loop()) or self._shared.loop,
                contextlib.nullcontext(),
            )
        elif self._browser is not None:
            attempt.browser, loop = with_loop(self._browser, Browser, "webagent_browser")
            opening = self._new_page(attempt, None)
        else:
            launcher, loop = (awaited and self._test_launcher) or self._shared.launcher()
            opening = self._new_page(attempt, launcher)
        own_context = page is None and not isinstance(plan.task, Standalone)
        give_up = partial(self._shared.abandon, loop)
        return loop, attempt.play(opening, own_context=own_context, give_up=give_up)

    @contextlib.asynccontextmanager
    async def _new_page(self, attempt: Attempt, launcher: Any) -> AsyncIterator[Page | EpisodePage]:
        """A page with nothing of earlier episodes, in the launcher's browser or the test's."""
        plan = attempt.plan
        browser = attempt.browser = attempt.browser or await launcher.browser()
        self._shared.version = browser.version
        options = {**self._context_args, **plan.context_options}
        opening: contextlib.AbstractAsyncContextManager[Page | EpisodePage]
        if launcher is None:
            opening = fresh_page(browser, options)
        elif isinstance(plan.task, Attached):
            opening = plan.task.attached(lambda own: debuggable_page(launcher, {**options, **own}))
        elif plan.driving == "cdp":
            opening = debuggable_page(launcher, options)
        elif not (self._settings.headed or self._debugs) and _leaves_no_trace(plan, options):
            opening = launcher.pool.page_for(browser, options, plan.task, self._next_task())
        else:
            opening = fresh_page(browser, options)
        async with contextlib.AsyncExitStack() as stack:
            try:
                yield await stack.enter_async_context(opening)
            finally:
                if self._debugs:  # pytest opens the debugger after the test, before its teardown.
                    closing = partial(_close, asyncio.get_running_loop(), stack.pop_all())
                    self._request.addfinalizer(closing)

    def _next_task(self) -> Task | None:
        """The next test's task, to open meanwhile, if there is a core to spare for that."""
        item, after = self._item, self._reporter.next_item
        if not (is_generated(item) and after and has_spare_core(item.config)):
            return None
        case = case_of(after) if after.parent is item.parent else None
        return case.task if case and isinstance(case.task, Stateless) else None


def _close(loop: asyncio.AbstractEventLoop, opened: contextlib.AsyncExitStack) -> None:
    with contextlib.suppress(LoopBlocked):
        wait_for(loop, opened.aclose())


def _return_type(returns: Any) -> "ReturnType | None":
    if returns is None:
        return None
    from pytest_webagent.plugin.execute.returns import ReturnType  # It imports pydantic.

    return ReturnType(returns)


def _last_steps(episode: Episode) -> Iterator[str]:
    """A line for each of the agent's last steps: what it did, and the error that it met."""
    for number, step in list(enumerate(episode.steps))[-_LAST_STEPS:]:
        done = "; ".join(map(str, step.actions)) or step.reply
        error = f" -> {one_line(step.error)}" if step.error else ""
        yield printable(f"step {number}: {one_line(done)}{error}")


def _leaves_no_trace(plan: Plan, options: Mapping[str, Any]) -> bool:
    """Whether an episode's page can be reused: it stores nothing, and no user code touches it."""
    task = plan.task
    others = plan.driving or plan.guards or plan.instruments or task.setup or task.teardown
    return (
        isinstance(task, Stateless)
        and not (others or task.allowed_hosts or task.clock)
        and is_plain(plan.limits.actions, options)
    )


def _refuse_context_options(task: Task) -> None:
    """Refuse a task's context options for an existing page. A benchmark's task adapts the page."""
    if type(task) is Task and task.context_options:
        raise InputError(
            f"the task sets {', '.join(task.context_options)}, which cannot be given to a page "
            "that exists already. Leave out `page`, or set them in webagent_context_args."
        )
