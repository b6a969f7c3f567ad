"""A BrowserGym task class, which runs in a worker that is attached to the episode's browser."""

import contextlib
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pytest_webagent.benchmarks.browsergym.source import Source
from pytest_webagent.benchmarks.browsergym.visit import VALIDATE_SECONDS, Visit
from pytest_webagent.browser.lending import LendingSession
from pytest_webagent.core.action import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.episode import Episode, Verdict
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.guard import Guard
from pytest_webagent.core.model import Image, Model
from pytest_webagent.core.task import NOWHERE, Task

_ROLES = {"send_msg_to_user": "assistant", "report_infeasible": "infeasible"}
_ROUNDING = 1e-9
_VISITS: dict[Any, Visit] = {}
"""By browser context: a task is frozen, and may be in several episodes at once."""


@dataclass(frozen=True)
class BridgedTask(Task):
    """Its `goal` is empty, and its `url` only names the site: the class's `setup` gives both."""

    _: KW_ONLY
    name: str
    """Its id in BrowserGym."""
    source: Source = field(repr=False)
    kwargs: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)

    poll_seconds: ClassVar[float] = VALIDATE_SECONDS

    @classmethod
    def address_of(cls, name: str) -> str:
        return NOWHERE

    @property
    def recipe(self) -> dict[str, Any]:
        """The arguments of the script's `create`."""
        return {"name": self.name, "seed": self.seed, "kwargs": self.kwargs, **self.source.imports}

    def check_site(self) -> None:
        """A task's constructor is where BrowserGym finds that a variable is missing."""
        self.source.ask(self.name, "create", **self.recipe)

    @contextlib.asynccontextmanager
    async def attached(
        self, open_page: Callable[[Mapping[str, Any]], AbstractAsyncContextManager[Any]]
    ) -> AsyncIterator[Any]:
        with tempfile.TemporaryDirectory(prefix="webagent-", ignore_cleanup_errors=True) as folder:
            visit = Visit(self.source, Path(folder))
            # A teardown may use the page, so the browser closes last.
            async with contextlib.AsyncExitStack() as browser, contextlib.aclosing(visit):
                options = await visit.create(self.recipe)
                page = await browser.enter_async_context(open_page(options))
                _VISITS[page.context] = visit
                browser.callback(_VISITS.pop, page.context)
                await self.prepare(page)
                await visit.set_up(page)
                yield page

    async def prepare(self, page: Any) -> None:
        """Before the class's `setup`."""

    def guards(self) -> Sequence[Guard]:
        return [_OtherTabs()]

    async def open(self, page: Any) -> str:
        if page.context not in _VISITS:
            raise InputError(
                f"{self.id} attaches to a browser that webagent starts. "
                "Give it no page, webagent_page or webagent_browser of your own."
            )
        return "\n".join(part for part in _VISITS[page.context].goal if isinstance(part, str))

    async def images(self, page: Any) -> Sequence[Image]:
        return [Image(part) for part in _VISITS[page.context].goal if isinstance(part, bytes)]

    def hear(self, page: Any, action: Action) -> None:
        visit = _VISITS[page.context]
        visit.unchecked = True
        if action.name in _ROLES:
            visit.say(_ROLES[action.name], *action.arguments.values())

    def replies(self, page: Any) -> Sequence[str]:
        visit = _VISITS[page.context]
        replies, visit.replies = visit.replies, []
        return replies

    async def poll(self, page: Any) -> Ending | None:
        visit = _VISITS[page.context]
        if not visit.done:
            await visit.validate(page)
        return self.ending_of(visit) if visit.done else None

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        visit = _VISITS[page.context]
        # A message ends an episode by itself only when it is a self-driving agent's answer.
        if episode.ending is Ending.ANSWERED and episode.answer is not None and not visit.done:
            self.hear(page, Action("send_msg_to_user", episode.answer))
        if visit.unchecked:
            await self.poll(page)
        return self.verdict_of(visit)

    def ending_of(self, visit: Visit) -> Ending:
        return Ending.DONE

    def verdict_of(self, visit: Visit) -> Verdict:
        said = visit.info.get("message") or visit.info.get("error")
        reason = f"the task gave a reward of {visit.reward:g}" + (f": {said}" if said else "")
        passed = visit.reward >= 1 - _ROUNDING
        return Verdict(passed, reason, visit.reward, upstream_passed=visit.reward > 0)


class _OtherTabs(Guard):
    """Those that `setup` opened, before the episode's session began."""

    async def start(self, environment: Environment) -> None:
        if isinstance(environment, LendingSession) and environment.page.context in _VISITS:
            first = environment.page
            for page in first.context.pages:
                if page is not first:
                    await environment.adopt(page)
