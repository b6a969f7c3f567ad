"""A task whose traffic is recorded, from after the login until the agent has finished."""

import asyncio
import contextlib
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

from playwright.async_api import Error

from pytest_webagent.benchmarks.grading.evidence import HAR_FILE, Evidence
from pytest_webagent.benchmarks.hosted.task import HostedTask
from pytest_webagent.benchmarks.webarena_verified import evaluator
from pytest_webagent.benchmarks.webarena_verified.har import reduced
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.model import Model

# The evaluator passes over these.
_NO_ASSET = re.compile(r"^(?![^?#]*\.(?:css|js|png|jpe?g|gif|svg|woff2?|ttf|ico|webp)(?:[?#]|$))")
_STOP_SECONDS = 10
_RECORDINGS: WeakKeyDictionary[Any, TemporaryDirectory[str]] = WeakKeyDictionary()
"""By browser context, as a task is shared by episodes."""


@dataclass(frozen=True, kw_only=True)
class VerifiedTask(HostedTask):
    goal_suffix = "\n\n" + files(__package__).joinpath("answer.txt").read_text("utf-8").strip()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "teardown", _stop_recording)

    async def prepare(self, page: Any) -> None:
        await super().prepare(page)
        folder = _RECORDINGS[page.context] = TemporaryDirectory(prefix="webagent-har-")
        path = Path(folder.name, HAR_FILE)
        await page.context.tracing.start_har(path, content="embed", url_filter=_NO_ASSET)

    async def gather(self, page: Any, evidence: Evidence, judge: Model | None) -> None:
        with _RECORDINGS.pop(page.context) as folder:
            await page.context.tracing.stop_har()
            recorded = Path(folder, HAR_FILE).read_bytes()
        evidence.har = await asyncio.to_thread(reduced, recorded, self.config["eval"])

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        return await asyncio.to_thread(evaluator.evaluate, evidence)


async def _stop_recording(page: Any) -> None:
    """After an error there has been no grading."""
    if folder := _RECORDINGS.pop(page.context, None):
        with folder, contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(page.context.tracing.stop_har(), _STOP_SECONDS)
