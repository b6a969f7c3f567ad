"""One episode of a BrowserGym task: the worker that holds it, its chat and its score so far."""

import logging
import math
import time
from pathlib import Path
from typing import Any

from pytest_webagent.benchmarks.browsergym.source import IMPORT_SECONDS, Source
from pytest_webagent.browser.pages.debuggable import CDP_URLS
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop

VALIDATE_SECONDS = 120
_STAGE_SECONDS = 900  # WorkArena makes and deletes records one by one, and waits for each.
_log = logging.getLogger(__name__)


class Visit:
    def __init__(self, source: Source, folder: Path) -> None:
        self.goal: list[str | bytes] = []
        self.reward, self.done = 0.0, False
        self.info: dict[str, Any] = {}
        self.replies: list[str] = []
        self.unchecked = False
        """The agent has acted since the last validation."""
        self.downloads = folder / "downloads"
        self._source, self._remains = source, folder / "task"
        self._pool = source.pool
        self._worker = self._pool.take()
        self._chat: list[dict[str, Any]] = []
        self._targets: dict[Any, str] = {}

    async def create(self, task: dict[str, object]) -> dict[str, Any]:
        """Returns the options of the browser context."""
        options = await self._worker.acall("create", task, seconds=IMPORT_SECONDS)
        return {**options, "downloads_path": self.downloads}

    async def set_up(self, page: Any) -> None:
        place = {"cdp_url": CDP_URLS[page.context], "target": await self._target(page)}
        arguments = {**place, "remains": self._remains}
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
        """BrowserGym's score is the sum of the rewards of all steps."""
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
        """A worker that is stopped tears its task down. For one that died, the next does."""
        try:
            if self._worker.alive:
                await self._tear_down("tear_down", {})
            if self._remains.exists():
                await self._tear_down(
                    "make_up_teardown", {"remains": self._remains, **self._source.imports}
                )
        finally:
            self._pool.give_back(self._worker)

    async def _tear_down(self, function: str, arguments: dict[str, object]) -> None:
        """The score stands: some of WorkArena's fail just because of where the agent ended up."""
        try:
            await self._worker.acall(function, arguments, seconds=_STAGE_SECONDS)
        except EpisodeStop as stop:
            _log.warning("the task may have left records behind: %s", stop)

    async def _target(self, page: Any) -> str:
        """Of all that names a page, only this is the same in both processes."""
        if page not in self._targets:
            cdp = await page.context.new_cdp_session(page)
            info = await cdp.send("Target.getTargetInfo")
            await cdp.detach()
            self._targets[page] = info["targetInfo"]["targetId"]
        return self._targets[page]
