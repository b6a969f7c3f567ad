"""Goals, one after another, in one browser and one run folder."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from pytest_webagent.assistant.goals import Onward
from pytest_webagent.assistant.logbook import Logbook, Result
from pytest_webagent.assistant.settings import Settings, reworded, rewording
from pytest_webagent.assistant.user_browser import UserBrowser
from pytest_webagent.cassettes import Cassette, cassette_path
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.guard import Guard
from pytest_webagent.core.instrument import Instrument
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.subsets import ActionSet
from pytest_webagent.core.task import Task, is_address
from pytest_webagent.guards.approvals import Approvals, Request
from pytest_webagent.guards.captchas import Captchas
from pytest_webagent.guards.network import Proxy, Stealth
from pytest_webagent.guards.pace import HumanPace
from pytest_webagent.memory import Memory
from pytest_webagent.models import load_model
from pytest_webagent.models.call_log import CallLog
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.mask import Mask
from pytest_webagent.results.record import Identity
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner import Plan, run_episode
from pytest_webagent.runner.limits import limits_for
from pytest_webagent.runner.registry import find_agent

_CAPTCHA_SECONDS = 300
_UNSEEN_CAPTCHA_SECONDS = 10  # Nobody can solve it, but some clear by themselves.


class Assistant:
    """Bad settings are refused when it is made. The browser starts with the first goal."""

    def __init__(
        self,
        settings: Settings,
        *,
        on_step: Callable[[Step], object] | None = None,
        ask: Callable[[Request], Awaitable[bool]] | None = None,
        tell: Callable[[str], object] | None = None,
    ) -> None:
        self.settings, self._on_step, self._ask, self._tell = settings, on_step, ask, tell
        self._named: Counter[str] = Counter()
        with rewording():
            self._agent = find_agent(settings.agent, [Path.cwd()])
            if self._agent.driving:
                raise InputError(
                    f"the agent {self._agent.name} drives the page itself, so its actions cannot "
                    "be held for approval. Run it under pytest."
                )
            wanted = settings.model if self._agent.takes_model else None
            self._model = _model(wanted, settings.base_url)
            self._judge = _model(settings.judge_model, None)
            self._agent.check(self._model)
            ActionSet(settings.actions or "all")
            self._guards(), self._instruments()
            self._memory = Memory(settings.memory_file) if settings.memory else None
            if self._memory:
                self._memory.check()
            self._logbook = Logbook(settings)
            proxy = Proxy(settings.proxy).context_options() if settings.proxy else {}
            self.user_browser = UserBrowser(settings, proxy)
        self._spend = Spend(self._logbook.folder.path, settings.max_cost)

    @property
    def results(self) -> list[Result]:
        """Of every goal so far, one that was cancelled included."""
        return self._logbook.results

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self._logbook.close("it was interrupted" if kind else None)
        finally:
            for model in filter(None, (self._model, self._judge)):
                model.close()
            await self.user_browser.close()

    async def start(self) -> None:
        with rewording():
            await self.user_browser.open()

    async def do(
        self,
        task: Task,
        time_limit: float | None = None,
        *,
        give_notes: bool = True,
        briefing: str = "",
    ) -> Result:
        """Only bad input and cancellation are raised. A cancelled goal keeps its trace."""
        self.user_browser.admit(task)
        await self._open()
        # A secret stays bound to the site that the person named, wherever the tab has gone.
        if isinstance(task, Onward) and is_address(self.user_browser.url) and not secrets_of(task):
            task = replace(task, url=self.user_browser.url)
        identity = self._identify(task)
        so_far: list[Callable[[EpisodeStop], Episode]] = []
        try:
            episode = await run_episode(
                replace(self._plan(task, identity), give_notes=give_notes, briefing=briefing),
                self.user_browser.page(task),
                own_context=bool(task.context_options),
                on_start=lambda _, end: so_far.append(end),
                time_limit=time_limit,
            )
        except (asyncio.CancelledError, KeyboardInterrupt):
            for end in so_far:
                self._logbook.add(identity, end(EpisodeStop(Ending.CANCELLED, "it was stopped")))
            raise
        except InputError as error:
            raise InputError(reworded(str(error))) from None
        return self._logbook.add(identity, replace(episode, detail=reworded(episode.detail)))

    async def skip(self, task: Task, why: str, *, blocked: bool = False) -> Result:
        await self._open()
        goal = Mask(secrets_of(task), {}).hide(task.goal)
        return self._logbook.skip(self._identify(task), goal, why, blocked=blocked)

    async def _open(self) -> None:
        await self.start()
        browser = self.user_browser.context and self.user_browser.context.browser
        self._logbook.open(browser.version if browser else None)

    def _identify(self, task: Task) -> Identity:
        name = task.id or "goal"
        self._named[name] += 1
        case = f"{name}#{self._named[name]}" if self._named[name] > 1 else name
        model = self._model.name if self._model else None
        agent = self._agent
        return Identity(
            case=case, task=case, agent=agent.name, model=model, scripted=agent.scripted
        )

    def _plan(self, task: Task, identity: Identity) -> Plan:
        settings, folder = self.settings, self._logbook.folder
        limits = limits_for(
            task, self._agent, settings.max_steps, settings.actions, settings.timeout
        )
        cassette = cassette_path(folder.cassettes, identity.agent, identity.model, identity.case)
        open_cassette = partial(
            Cassette,
            cassette,
            "rewrite",
            header={"episode": identity.case, "agent": identity.agent, "model": identity.model},
            partial=cassette,
            roots={"root": Path.cwd()},
            secrets=secrets_of(task).values(),
        )
        prices = self._model.prices if self._model else None
        return Plan(
            task=task,
            make_agent=partial(self._agent.make, self._model),
            agent_is_async=self._agent.is_async,
            limits=limits,
            call_log=CallLog(open_cassette, self._spend, prices=prices),
            judge=self._judge,
            dismiss_cookie_banners=settings.cookie_banners == "dismiss",
            instruments=self._instruments(),
            guards=[self.user_browser, *self._guards()],
            on_step=self._on_step,
            downloads=folder.episode(identity.id) / "downloads",
            memory=self._memory,
            lesson_model=self._model,
        )

    def _guards(self) -> list[Guard]:
        settings, wait = self.settings, self.settings.captcha_wait
        usual = _CAPTCHA_SECONDS if settings.visible else _UNSEEN_CAPTCHA_SECONDS
        notifies = settings.visible or wait is not None
        return [
            Captchas(usual if wait is None else wait, self._tell, desktop=notifies),
            Approvals(settings.approve, self._ask),
            *([HumanPace()] if settings.pace == "human" else []),
        ]

    def _instruments(self) -> list[Instrument]:
        return [Stealth(own_context=False)] if self.settings.stealth else []


async def notify(callback: Callable[..., object] | None, *arguments: object) -> object:
    """Call what may be a plain function, a coroutine function or nothing."""
    answer = callback(*arguments) if callback else None
    return await answer if inspect.isawaitable(answer) else answer


def _model(text: str | None, base_url: str | None) -> ProviderModel | None:
    if text is None:
        return None
    model = load_model(Spec.parse(text), base_url=base_url)
    model.check_credentials()
    return model
