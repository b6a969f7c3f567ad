"""One WebArena-Infinity task: a new copy of its application, graded by upstream's verifier."""

import asyncio
import contextlib
from dataclasses import KW_ONLY, dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Self
from weakref import WeakKeyDictionary

from playwright.async_api import Error

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.webarena_infinity.server import COOKIE, Copy, origin_of, server
from pytest_webagent.benchmarks.webarena_infinity.verifier import verdict_on
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError, setting
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task

TODAY = "2026-03-07"
OTHER_DAYS = {
    "elation-clinical-records": "2026-03-08",
    "elation-patient-communication": "2026-03-02",
    "elation-prescriptions": "2026-03-02",
    "gitlab-plan-and-track": "2026-02-28",
    "gmail": "2026-02-24",
    "linear-account-settings": "2026-03-06",
    "xero-invoicing": "2026-03-06",
}
"""The day that an application's verifiers take for today, or else on which its data was written."""
_SCRIPT = files(__package__).joinpath("page.js").read_text(encoding="utf-8")
_copies: WeakKeyDictionary[Any, Copy] = WeakKeyDictionary()


@dataclass(frozen=True, repr=False)
class InfinityTask(Task):
    """A task on the application in `folder`, whose state the Python file `verifier` grades."""

    _: KW_ONLY
    folder: Path
    verifier: Path

    default_limits = Limits(max_steps=50)

    @classmethod
    def of(cls, folder: Path, config: Config, seed: int | None) -> Self:
        origin = origin_of(folder)
        return cls(
            config["instruction"],
            f"{origin}/",
            id=f"webarena-infinity/{folder.name}/{config['id']}",
            seed=seed,
            allowed_hosts=(f"{origin}:80",),
            viewport=(1440, 900),
            clock=f"{OTHER_DAYS.get(folder.name, TODAY)}T10:00",
            folder=folder,
            verifier=folder / config["verify"],
        )

    @property
    def context_options(self) -> dict[str, Any]:
        # Chromium would otherwise go straight to a name under .localhost.
        proxy = {"server": server().url, "bypass": "<-loopback>"}
        return super().context_options | {"proxy": proxy}

    async def open(self, page: Any) -> str:
        copy = _copies[page.context] = server().new_copy(self.folder)
        cookie = {"name": COOKIE, "value": copy.token, "url": self.url, "httpOnly": True}
        await asyncio.gather(
            page.context.add_cookies([cookie]), page.context.add_init_script(_SCRIPT)
        )
        try:
            await page.goto(self.url)
        except Error as error:
            if "net::" not in error.message or copy.reached:
                raise
        if not copy.reached:
            raise InputError(
                f"{self.id}: the browser did not reach the application's server. It needs a "
                "browser on this machine, a context made with the task's context_options, and no "
                f"{setting('proxy')} or replayed HAR"
            )
        if not copy.state:
            raise EpisodeStop(Ending.SITE, f"{self.folder} sent no state when its page loaded")
        copy.seed = copy.state
        return self.goal

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> Verdict:
        for tab in page.context.pages:
            with contextlib.suppress(Error):  # A tab answers only after a write that is under way.
                await tab.evaluate("0")
        copy = _copies[page.context]
        return verdict_on(self.verifier, copy.seed, copy.state, episode.limits.scoring)
