"""An episode under way: what has been seen and done so far."""

import contextlib
import inspect
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from pytest_webagent.agents.host import AgentHost, describe_crash
from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import ActionSet
from pytest_webagent.core.agent import Embedded
from pytest_webagent.core.clock import AgentClock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Conversing, Environment
from pytest_webagent.core.episode import Episode, Step
from pytest_webagent.core.errors import ActionError, EpisodeStop, InputError
from pytest_webagent.core.hooks import Guarded
from pytest_webagent.core.model import Image
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.task import NOWHERE, Task
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.mask import Mask, placeholder
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.remembering import recall
from pytest_webagent.runner.replay.replay import Replay
from pytest_webagent.runner.replay.requests import OwnReading
from pytest_webagent.runner.replay.targets import Aim
from pytest_webagent.runner.script import ScriptRecorder

_DETAILS = {
    Ending.DONE: "the page ended the task",
    Ending.LEFT_TASK: "the agent left the task's page",
    Ending.ANSWERED: "the agent gave its answer",
    Ending.INFEASIBLE: "the agent gave up",
}
_CONVERSING = "\nHere, the task goes on after send_msg_to_user unless the message completes it."


def ended(ending: Ending) -> EpisodeStop:
    """The stop for one of the agent's own endings, with its sentence."""
    return EpisodeStop(ending, _DETAILS.get(ending, f"the task ended as {ending}"))


class EpisodeState:
    """An episode under way: its agent, its environment, and what has been seen and done so far."""

    environment: Environment

    def __init__(self, plan: Plan) -> None:
        task = plan.task
        self.plan = plan
        self.actions = ActionSet(plan.limits.actions, plan.limits.multi_action)
        self.clock = AgentClock(plan.limits.timeout)
        self.host = AgentHost(plan.make_agent, plan.agent_is_async, self.clock)
        self.mask = Mask(secrets_of(task), task.site_aliases)
        self.script = ScriptRecorder(plan, self.mask)
        own_guards = task.guards() if isinstance(task, Guarded) else ()
        self.guards = (*plan.guards, *own_guards, *([] if plan.driving else [self.script]))
        self.goal = task.goal
        self.recalled = ""
        self.images: tuple[Image, ...] = ()
        self.steps: list[Step] = []
        self.answer: str | None = None
        self.replay: Replay | None = None
        """What follows and gathers the cassette's steps, for an agent that reads observations."""
        self._own_reading: OwnReading | None = None
        self._snapshot: PageSnapshot | None = None
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def instructions(self) -> str:
        return self.goal + self.plan.briefing + self.recalled

    async def open(self, environment: Environment) -> None:
        """Start the guards, and bring the environment to the start of the task."""
        self.environment = environment
        for guard in self.guards:
            with _blaming_guards(may_refuse=False):
                await guard.start(environment)
        self.goal = await environment.open()
        self.images = tuple(await self.plan.task.images(environment.page))

    async def start_agent(self) -> None:
        """Construct the agent, and begin to follow or gather the cassette's steps."""
        plan = self.plan
        try:
            with self.listening(0):
                await self.host.start()
        except EpisodeStop as stop:
            if not stop.ending.is_error:  # The page is graded, so it must be seen.
                await self.observe()
            raise
        if embedded := isinstance(self.host.agent, Embedded):
            self.host.agent.embed(plan.task, plan.limits, self.environment)
        if plan.call_log is None or plan.scripted or self.replay:
            return
        aim = Aim(self.environment, plan.task, plan.limits, self.mask.hide(self.goal))
        if embedded or plan.driving:
            self._own_reading = OwnReading(plan.call_log, aim)
        else:
            self.replay = Replay(plan.call_log, aim)

    async def restart_agent(self, shown: Sequence[Observation]) -> None:
        """Bring a new agent to the current step, by replaying the observations before it."""
        assert self.plan.call_log is not None
        self.plan.call_log.rewind()
        self.host.close()
        self.host = AgentHost(self.plan.make_agent, self.plan.agent_is_async, self.clock)
        await self.start_agent()
        for observation in shown:
            with contextlib.suppress(ActionError), self.listening(observation.step):
                await self.host.act(observation)

    async def observe(
        self, error: str | None = None, extra: tuple[Element, ...] = ()
    ) -> PageSnapshot:
        """Observe the page, with the last step's `error` and with `extra` lines below the tree."""
        look = partial(self._look, error, extra)
        if self.replay:
            await self.replay.see(look, self.steps[-1] if self.steps else None)
        elif self._own_reading:
            await self._own_reading.see(await look())
        else:
            await look()
        assert self._snapshot is not None
        return self._snapshot

    async def _look(self, error: str | None, extra: tuple[Element, ...]) -> PageSnapshot:
        await self.ask_guards("before_observation")
        limits = self.plan.limits
        wanted = self.plan.screenshots or getattr(self.host.agent, "needs_screenshot", False)
        seen = await self.environment.observe(
            screenshot=bool(wanted),
            max_tokens=limits.observation_tokens,
            viewport_only=limits.viewport_only,
        )
        if self._snapshot is None and self.plan.task.url == NOWHERE:
            self.recalled = await recall(self.plan, seen.observation.url)
        observation = replace(
            seen.observation,
            goal=self.mask.hide(self.instructions),
            goal_images=self.images,
            nodes=seen.observation.nodes + extra,
            error=error,
            step=len(self.steps),
            action_notes=seen.observation.action_notes + _notes(self.plan.task),
            allowed_actions=self.actions,
        )
        outline = seen.make_outline if isinstance(seen, PageSnapshot) else None
        self._snapshot = PageSnapshot(observation, (seen.state, extra), seen.text, outline)
        return self._snapshot

    async def ask_guards(self, stage: str, *arguments: object) -> None:
        """Call the method named `stage` on each guard."""
        for guard in self.guards:
            environment = self.environment
            frozen = isinstance(environment, BrowserSession) and environment.frozen
            with _blaming_guards(may_refuse=stage == "before_action"):
                await getattr(guard, stage)(None if frozen else environment.page, *arguments)

    def amend_step(self, **changes: Any) -> None:
        self.steps[-1] = replace(self.steps[-1], **changes)

    async def show_step(self) -> None:
        if self.plan.on_step and inspect.isawaitable(shown := self.plan.on_step(self.steps[-1])):
            await shown

    def listening(self, step: int) -> AbstractContextManager[None]:
        """A block whose model calls go through the episode's cassette, as calls of this step."""
        return (
            self.plan.call_log.listening(step) if self.plan.call_log else contextlib.nullcontext()
        )

    def out_of_steps(self) -> EpisodeStop:
        return EpisodeStop(Ending.MAX_STEPS, f"the agent used all {len(self.steps)} of its steps")

    def episode(self, stop: EpisodeStop) -> Episode:
        """The episode as it stands, ended by `stop` and not yet graded."""
        session = getattr(self, "environment", None)  # There is none if it did not open.
        return Episode(
            task=self.plan.task.id,
            seed=self.plan.task.seed,
            goal=self.mask.hide(self.goal),
            limits=self.plan.limits,
            steps=tuple(self.steps),
            final=self._snapshot.observation if self._snapshot else None,
            text=self._snapshot.text if self._snapshot else "",
            answer=self.answer,
            ending=stop.ending,
            detail=self.mask.hide(str(stop)),
            fatal=stop.fatal,
            attachments=stop.attachments,
            seconds=self.seconds,
            changes=tuple(self.replay.changes.values()) if self.replay else (),
            blocked=session.blocked_requests if isinstance(session, BrowserSession) else (),
        )


@contextlib.contextmanager
def _blaming_guards(*, may_refuse: bool) -> Iterator[None]:
    """Turn a guard's unexpected exception into a `grader` error."""
    try:
        yield
    except (EpisodeStop, InputError, Error):
        raise
    except Exception as error:
        if may_refuse and isinstance(error, ActionError):
            raise
        raise EpisodeStop(Ending.GRADER, describe_crash("a guard", error)) from None


def _notes(task: Task) -> str:
    """What the task gives the agent to use, for the end of the action help."""
    offers = {
        "Files that you can upload": [Path(file).name for file in task.files],
        "Secrets that you can type, written just so": [placeholder(name) for name in task.secrets],
    }
    notes = "".join(f"\n{title}: {', '.join(names)}" for title, names in offers.items() if names)
    return notes + (_CONVERSING if isinstance(task, Conversing) else "")
