"""BrowserGym's task classes, each run in a worker that is attached to the episode's browser."""

import contextlib
import logging
import math
import os
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Container, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pytest_webagent.benchmarks.browsergym.source import HOSTED_POOL, IMPORT_SECONDS, TaskSource
from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask, verdict_for
from pytest_webagent.browser.session import session_of
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.model import Image, Model
from pytest_webagent.core.task import NOWHERE, Task, is_address

VALIDATE_SECONDS = 120
_STAGE_SECONDS = 900  # WorkArena makes and deletes records one by one, and waits for each.
_log = logging.getLogger(__name__)
_INSTANCE = ("SNOW_INSTANCE_URL", "SNOW_INSTANCE_UNAME", "SNOW_INSTANCE_PWD")


class TaskSession:
    """One episode of a BrowserGym task: the worker that holds it, its chat and its reward."""

    def __init__(self, source: TaskSource, folder: Path) -> None:
        self.goal: list[str | bytes] = []
        self.reward, self.done = 0.0, False
        self.info: dict[str, Any] = {}
        self.replies: list[str] = []
        self.unchecked = False
        """Whether the agent has acted since the last validation."""
        self.downloads = folder / "downloads"
        self._source, self._saved_task = source, folder / "task"
        self._pool = source.pool
        self._worker = self._pool.take()
        self._chat: list[dict[str, Any]] = []
        self._targets: dict[Any, str] = {}

    async def create(self, task: dict[str, object]) -> dict[str, Any]:
        """Construct the task in the worker, and return its options for the browser context."""
        options = await self._worker.acall("create", task, seconds=IMPORT_SECONDS)
        return {**options, "downloads_path": self.downloads}

    async def set_up(self, page: Any, cdp_url: str | None) -> None:
        """Run the task's setup on a page, and start the chat with the goal."""
        place = {"cdp_url": cdp_url, "target": await self._target(page)}
        arguments = {**place, "saved_task": self._saved_task}
        self.goal = await self._worker.acall("set_up", arguments, seconds=_STAGE_SECONDS)
        self.say("assistant", "What shall I do?")
        for part in self.goal:
            if isinstance(part, str):
                self.say("user", part)
        # By attaching, the worker has sent all downloads to a folder of its own.
        cdp = await page.context.browser.new_browser_cdp_session()
        behavior = {"behavior": "allowAndName", "eventsEnabled": True}
        await cdp.send(
            "Browser.setDownloadBehavior", behavior | {"downloadPath": str(self.downloads)}
        )

    def say(self, role: str, message: str) -> None:
        self._chat.append({"role": role, "timestamp": time.time(), "message": message})

    async def validate(self, page: Any) -> None:
        """Have the task validate the page, and add the step's reward to the total."""
        arguments = {"target": await self._target(page), "chat": self._chat}
        result = await self._worker.acall(
            "validate", arguments, seconds=VALIDATE_SECONDS, blame=Ending.GRADER
        )
        if not math.isfinite(result["reward"]):
            raise EpisodeStop(Ending.GRADER, f"the task gave a reward of {result['reward']}")
        self.reward += result["reward"]
        self.done, self.info, self.unchecked = result["done"], result["info"], False
        if result["message"]:
            self.say("user", result["message"])
            self.replies.append(result["message"])

    async def aclose(self) -> None:
        """Tear the task down and return the worker. If the worker died, a new one tears it down."""
        try:
            if self._worker.alive:
                await self._tear_down("tear_down", {})
            if self._saved_task.exists():
                await self._tear_down(
                    "tear_down_saved", {"saved_task": self._saved_task, **self._source.imports}
                )
        finally:
            self._pool.give_back(self._worker)

    async def _tear_down(self, function: str, arguments: dict[str, object]) -> None:
        """Call a teardown function of the worker, and only log a failure."""
        # The score stands: some WorkArena teardowns fail just because of where the agent ended up.
        try:
            await self._worker.acall(function, arguments, seconds=_STAGE_SECONDS)
        except EpisodeStop as stop:
            _log.warning("the task may have left records behind: %s", stop)

    async def _target(self, page: Any) -> str:
        """Return a page's DevTools target id, which names it in both processes."""
        if page not in self._targets:
            cdp = await page.context.new_cdp_session(page)
            info = await cdp.send("Target.getTargetInfo")
            await cdp.detach()
            self._targets[page] = info["targetInfo"]["targetId"]
        return self._targets[page]


_ROLES = {"send_msg_to_user": "assistant", "report_infeasible": "infeasible"}
_ROUNDING = 1e-9


@dataclass(frozen=True)
class BridgedTask(Task):
    """A task that one of BrowserGym's classes sets up, validates and tears down.

    Its `goal` is empty and its `url` only names the site, because the class's `setup` gives both.
    """

    _: KW_ONLY
    name: str
    """The task's id in BrowserGym."""
    source: TaskSource = field(repr=False)
    kwargs: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    poll_seconds: ClassVar[float] = VALIDATE_SECONDS

    def __post_init__(self) -> None:
        super().__post_init__()
        _ = self._sessions  # Made now, so that a copy of the task shares it.

    @cached_property
    def _sessions(self) -> dict[Any, TaskSession]:
        """The state of each running episode, by browser context: episodes can share a task."""
        return {}

    @classmethod
    def address_of(cls, name: str) -> str:
        """Return the address of the task's site, if it is known before setup."""
        return NOWHERE

    @property
    def create_arguments(self) -> dict[str, Any]:
        """The arguments with which the worker's `create` constructs the task."""
        return {"name": self.name, "seed": self.seed, "kwargs": self.kwargs, **self.source.imports}

    def check_site(self) -> None:
        """Construct the task once before the run, which is when BrowserGym checks its variables."""
        self.source.ask(self.name, "create", **self.create_arguments)

    @contextlib.asynccontextmanager
    async def attached(
        self, open_page: Callable[[Mapping[str, Any]], AbstractAsyncContextManager[Any]]
    ) -> AsyncIterator[Any]:
        """Open the episode's page, with the task set up in it until the episode is over."""
        with tempfile.TemporaryDirectory(prefix="webagent-", ignore_cleanup_errors=True) as folder:
            session = TaskSession(self.source, Path(folder))
            # A teardown may use the page, so the browser closes last.
            async with contextlib.AsyncExitStack() as browser, contextlib.aclosing(session):
                options = await session.create(self.create_arguments)
                opened = await browser.enter_async_context(open_page(options))
                page = opened.page
                self._sessions[page.context] = session
                browser.callback(self._sessions.pop, page.context)
                await self.prepare(page)
                await session.set_up(page, opened.cdp_url)
                yield opened

    async def prepare(self, page: Any) -> None:
        """Prepare the page before the BrowserGym class's `setup` runs."""

    def guards(self) -> Sequence[Guard]:
        return [_OtherTabs(self._sessions)]

    async def open(self, page: Any) -> str:
        if page.context not in self._sessions:
            raise InputError(
                f"{self.id} attaches to a browser that webagent starts. "
                "Give it no page, webagent_page or webagent_browser of your own."
            )
        return "\n".join(
            part for part in self._sessions[page.context].goal if isinstance(part, str)
        )

    async def images(self, page: Any) -> Sequence[Image]:
        return [
            Image(part) for part in self._sessions[page.context].goal if isinstance(part, bytes)
        ]

    def hear(self, page: Any, action: Action) -> None:
        """Note that the agent has acted, and add any message of the agent to the task's chat."""
        session = self._sessions[page.context]
        session.unchecked = True
        if action.name in _ROLES:
            session.say(_ROLES[action.name], *action.arguments.values())

    def replies(self, page: Any) -> Sequence[str]:
        session = self._sessions[page.context]
        replies, session.replies = session.replies, []
        return replies

    async def poll(self, page: Any) -> Ending | None:
        session = self._sessions[page.context]
        if not session.done:
            await session.validate(page)
        return self.ending_of(session) if session.done else None

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        session = self._sessions[page.context]
        # A message ends an episode by itself only when it is a self-driving agent's answer.
        if episode.ending is Ending.ANSWERED and episode.answer is not None and not session.done:
            self.hear(page, Action("send_msg_to_user", episode.answer))
        if session.unchecked:
            await self.poll(page)
        return self.verdict_of(session)

    def ending_of(self, session: TaskSession) -> Ending:
        """Return the ending of an episode that the task has declared done."""
        return Ending.DONE

    def verdict_of(self, session: TaskSession) -> Verdict:
        """Return the verdict for the episode's total reward. A strict pass needs a reward of 1."""
        said = session.info.get("message") or session.info.get("error")
        reason = f"the task gave a reward of {session.reward:g}" + (f": {said}" if said else "")
        passed = session.reward >= 1 - _ROUNDING
        return Verdict(passed, reason, session.reward, upstream_passed=session.reward > 0)


class _OtherTabs(Guard):
    """A guard that adds the tabs opened by a task's `setup` to the episode's session."""

    def __init__(self, contexts: Container[object]) -> None:
        self._contexts = contexts

    async def start(self, environment: Environment) -> None:
        session = session_of(environment, "BrowserGym")
        if (first := session.page).context in self._contexts:
            for page in first.context.pages:
                if page is not first:
                    await session.adopt(page)


class BridgedMiniWoB(BridgedTask):
    """A MiniWoB task run by BrowserGym's class, on our pages unless MINIWOB_URL is set."""

    default_limits = MiniWoBTask.default_limits

    @classmethod
    def address_of(cls, name: str) -> str:
        return pages.url_of(name.removeprefix("miniwob."))

    @property
    def create_arguments(self) -> dict[str, Any]:
        base_url = os.environ.get("MINIWOB_URL") or f"{pages.ORIGIN}/miniwob/"
        return super().create_arguments | {"kwargs": {"base_url": base_url, **self.kwargs}}

    async def prepare(self, page: Any) -> None:
        await pages.serve(page)

    def ending_of(self, session: TaskSession) -> Ending:
        return Ending.LEFT_TASK if "error" in session.info else Ending.DONE

    def verdict_of(self, session: TaskSession) -> Verdict:
        """Judge by the page's raw reward, since BrowserGym's class passes any reward above 0."""
        if not session.done or "RAW_REWARD_GLOBAL" not in session.info:
            return super().verdict_of(session)
        strict = verdict_for(self.name.removeprefix("miniwob."), session.info["RAW_REWARD_GLOBAL"])
        return replace(strict, upstream_passed=session.reward > 0)


class WorkArenaTask(BridgedTask):
    """A WorkArena level 1 task, on the user's ServiceNow instance."""

    default_limits = Limits(max_steps=15, actions="workarena", multi_action=False)

    @classmethod
    def address_of(cls, name: str) -> str:
        url = os.environ.get(_INSTANCE[0], "")
        return url if is_address(url) else super().address_of(name)

    @property
    def create_arguments(self) -> dict[str, Any]:
        _require_instance()
        return super().create_arguments

    def check_site(self) -> None:
        _require_instance()
        self.source.ask("the ServiceNow instance cannot be used", "check_instance")


class CompositionalTask(WorkArenaTask):
    """A WorkArena level 2 or 3 task, which has more steps and actions."""

    default_limits = Limits(max_steps=50, actions="workarena++", multi_action=False)


def task_of(
    id: str, name: str, seed: int, source: TaskSource, kwargs: dict[str, Any] | None = None
) -> BridgedTask:
    """Make the task for a BrowserGym id, with the class and limits of its family."""
    kind, context = BridgedTask, {}
    if name.startswith("miniwob."):
        kind, context = BridgedMiniWoB, dict(MiniWoBTask.of(name, seed).context_args)
    elif name.startswith("workarena."):
        kind = CompositionalTask if name.endswith(("-l2", "-l3")) else WorkArenaTask
    own: dict[str, Any] = {"name": name, "source": source, "kwargs": kwargs or {}}
    return kind("", kind.address_of(name), id=id, seed=seed, context_args=context, **own)


def _require_instance() -> None:
    """Raise an InputError unless the environment variables name a ServiceNow instance."""
    missing = [name for name in _INSTANCE if not os.environ.get(name, "").strip()]
    pool = os.environ.get("SNOW_INSTANCE_POOL")
    if pool and not any(name in os.environ for name in _INSTANCE):
        if pool != HOSTED_POOL and not user_path(pool).is_file():
            raise InputError(f"SNOW_INSTANCE_POOL: {pool} is not a file, nor {HOSTED_POOL}")
    elif missing:
        raise InputError(
            f"WorkArena needs a ServiceNow instance: set {', '.join(missing)}. Or set none of "
            f"the three, and set SNOW_INSTANCE_POOL={HOSTED_POOL} for upstream's gated pool, "
            "https://huggingface.co/datasets/ServiceNow/WorkArena-Instances. It can also name a "
            "file of instances."
        )
    elif not is_address(os.environ[_INSTANCE[0]]):
        raise InputError(f"{_INSTANCE[0]} must be like https://dev12345.service-now.com")
