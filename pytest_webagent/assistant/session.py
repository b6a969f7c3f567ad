"""The assistant: goals, one after another, in one browser and one run folder."""

import asyncio
import inspect
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

from pytest_webagent.assistant.goals import CurrentTabTask
from pytest_webagent.assistant.result import Result
from pytest_webagent.assistant.settings import input_errors
from pytest_webagent.assistant.user_browser import UserBrowser
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import new_run_path
from pytest_webagent.core.task import Task, is_address, with_answer_read
from pytest_webagent.guards.approvals import Request
from pytest_webagent.guards.network import Proxy
from pytest_webagent.redaction import mask_of, secrets_of
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.spend import Spend
from pytest_webagent.results.writer import RunWriter, store_episode, write_errors_explained
from pytest_webagent.runner.attempts import Attempt, attempts_at
from pytest_webagent.runner.builder import EpisodeSpec, PlanBuilder
from pytest_webagent.runner.pairs import AgentModelPair, name_of, named_agents_and_models
from pytest_webagent.runner.registry import find_agent
from pytest_webagent.settings import Settings


class Assistant:
    """Carries out a person's goals, one after another, in one browser and one run folder.

    Bad settings are refused when it is made. The browser starts with the first goal.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        on_step: Callable[[Step], object] | None = None,
        ask: Callable[[Request], Awaitable[bool]] | None = None,
        tell: Callable[[str], object] | None = None,
    ) -> None:
        """`on_step` gets each step, `ask` approves an action, and `tell` hears of a captcha."""
        self.settings, self._on_step, here = settings, on_step, Path.cwd()
        self.results: list[Result] = []
        """The result of every goal so far, one that was cancelled included."""
        self._named: Counter[str] = Counter()
        self._lines = 0
        folder = RunFolder((settings.out or new_run_path(here)).absolute())
        self._writer = RunWriter(folder, settings, here, here)
        self._builder = PlanBuilder(here, folder, Spend(folder.path, settings.max_cost), ask, tell)
        with input_errors():
            self._pair = self._find_pair(here)
            self._builder.check(settings, [self._pair.model])
            self._writer.check_unused()
            if settings.cdp and (settings.har or {settings.tracing, settings.video} != {"off"}):
                raise InputError(
                    "--har, --tracing and --video would record your own tabs with --cdp"
                )
            proxy = Proxy(settings.proxy).context_options() if settings.proxy else {}
            self.user_browser = UserBrowser(settings, proxy)

    async def __aenter__(self) -> Self:
        self._builder.set_dummy_keys(self.settings)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if self._writer.is_open:
                self._writer.close(
                    complete=not kind, stopped="it was interrupted" if kind else None
                )
        finally:
            self._writer.release()
            self._builder.close()
            await self.user_browser.close()

    async def start(self) -> None:
        """Open the browser, unless it is open."""
        with input_errors():
            await self.user_browser.open()

    async def do(
        self,
        task: Task,
        time_limit: float | None = None,
        *,
        give_notes: bool = True,
        briefing: str = "",
    ) -> Result:
        """Carry out one goal. Only bad input and cancellation are raised, and a trace is kept."""
        browser, started = self.user_browser, time.monotonic()
        browser.admit(task)
        await self._open()
        # A secret stays bound to the site that the person named, wherever the tab has gone.
        if isinstance(task, CurrentTabTask) and is_address(browser.url) and not secrets_of(task):
            task = replace(task, url=browser.url)
        task = with_answer_read(task)  # The person reads it.
        spec = EpisodeSpec(self.settings, task, self._pair, self._identify(task))
        try:
            with input_errors():
                for attempt in attempts_at(self._builder, spec, {}):
                    plan = attempt.plan
                    attempt.plan = replace(
                        plan,
                        guards=[browser, *plan.guards],
                        on_step=self._on_step,
                        give_notes=give_notes,
                        briefing=briefing,
                    )
                    await self._play(
                        attempt, time_limit and time_limit - (time.monotonic() - started)
                    )
                    result = self._store(attempt)
        except (asyncio.CancelledError, KeyboardInterrupt):
            attempt.cut_off("it was stopped")
            if attempt.episode is not None:
                self.results.append(self._store(attempt))
            raise
        self.results.append(result)
        return result

    async def skip(self, task: Task, why: str, *, blocked: bool = False) -> Result:
        """Record a goal as skipped. If an unfinished goal `blocked` it, it counts as a miss."""
        await self._open()
        goal, identity = mask_of(task).hide(task.goal), self._identify(task)
        record = Record(
            **asdict(identity), outcome="skipped", goal=goal, detail=why, blocked=blocked
        )
        self.results.append(self._append(record, None))
        return self.results[-1]

    def _find_pair(self, here: Path) -> AgentModelPair:
        """The agent and model of the settings. If several are named, the last one counts."""
        agents, models = named_agents_and_models(self.settings, here)
        agent = find_agent(agents[-1], [here])
        if agent.driving:
            raise InputError(
                f"the agent {agent.name} drives the page itself, so its actions cannot "
                "be held for approval. Run it under pytest."
            )
        wanted = models[-1] if models and agent.takes_model else None
        pair = AgentModelPair(agent, self._builder.models.find(wanted, self.settings))
        agent.check(pair.model)
        return pair

    async def _open(self) -> None:
        await self.start()
        if not self._writer.is_open:
            context = self.user_browser.context
            with input_errors(), write_errors_explained(self._writer.folder):
                self._writer.open()
                self._writer.note_browser(
                    context.browser.version if context and context.browser else None
                )

    async def _play(self, attempt: Attempt, time_limit: float | None) -> None:
        await self.start()  # Before a retry, the browser may have died.
        task, context = attempt.plan.task, self.user_browser.context
        attempt.browser = context.browser if context else None
        page, own_context = self.user_browser.episode_page(task), bool(task.context_options)
        attempt.end(await attempt.play(page, own_context=own_context, time_limit=time_limit))

    def _identify(self, task: Task) -> Identity:
        name, agent = task.id or "goal", self._pair.agent
        self._named[name] += 1
        case = f"{name}#{self._named[name]}" if self._named[name] > 1 else name
        model = name_of(self._pair.model)
        return Identity(
            case=case, task=case, agent=agent.name, model=model, scripted=agent.scripted
        )

    def _store(self, attempt: Attempt) -> Result:
        assert attempt.episode is not None
        record = store_episode(
            self._writer.folder, attempt.spec.identity, attempt.episode, attempt.number
        )
        if call_log := attempt.plan.call_log:
            done = bool(attempt.episode)
            call_log.conclude(passed=done, test_passed=done)
        return self._append(record, attempt.episode)

    def _append(self, record: Record, episode: Episode | None) -> Result:
        self._writer.add(records=[record])
        self._lines += 1
        path = self._writer.folder.path
        return Result(record, episode, path, f"{path.name}.{self._lines}")


async def notify(callback: Callable[..., object] | None, *arguments: object) -> object:
    """Call what may be a plain function, a coroutine function or nothing."""
    answer = callback(*arguments) if callback else None
    return await answer if inspect.isawaitable(answer) else answer
