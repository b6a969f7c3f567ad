"""WebArena-Verified: WebArena's sites and order, with revised tasks and their own evaluator."""

import asyncio
import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from weakref import WeakKeyDictionary

from playwright.async_api import Error

from pytest_webagent.benchmarks.datafile import read_json
from pytest_webagent.benchmarks.grading.evidence import HAR_FILE, Evidence
from pytest_webagent.benchmarks.hosted.benchmark import TABLES, SharedSitesBenchmark
from pytest_webagent.benchmarks.hosted.task import HostedTask
from pytest_webagent.benchmarks.webarena import WebArena
from pytest_webagent.benchmarks.webarena_verified import evaluator
from pytest_webagent.benchmarks.wheels import Wheel
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task

# The evaluator passes over these.
_NO_ASSET = re.compile(r"^(?![^?#]*\.(?:css|js|png|jpe?g|gif|svg|woff2?|ttf|ico|webp)(?:[?#]|$))")
_STOP_SECONDS = 10
_HEADERS = ("accept", "content-type", "location", "referer")
_COOKIES = ("mage-messages", "_osm_directions_engine")  # The published tasks check these.
_REMOVED = "removed"
_DATASET = "webarena_verified/assets/dataset"
_HARD = "webarena-verified-hard.json"


@dataclass(frozen=True, kw_only=True)
class VerifiedTask(HostedTask):
    """A WebArena-Verified task, graded from its answer and its traffic after the login."""

    goal_suffix = "\n\n" + files(__package__).joinpath("answer.txt").read_text("utf-8").strip()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "teardown", self._stop_recording)
        _ = self._recordings  # Made now, so that a copy of the task shares it.

    @cached_property
    def _recordings(self) -> WeakKeyDictionary[Any, TemporaryDirectory[str]]:
        """The HAR folder of each running episode, by browser context: episodes can share a task."""
        return WeakKeyDictionary()

    async def prepare(self, page: Any) -> None:
        await super().prepare(page)
        folder = self._recordings[page.context] = TemporaryDirectory(prefix="webagent-har-")
        path = Path(folder.name, HAR_FILE)
        await page.context.tracing.start_har(path, content="embed", url_filter=_NO_ASSET)

    async def gather(self, page: Any, evidence: Evidence, judge: Model | None) -> None:
        with self._recordings.pop(page.context) as folder:
            await page.context.tracing.stop_har()
            recorded = Path(folder, HAR_FILE).read_bytes()
        evidence.har = await asyncio.to_thread(reduced, recorded, self.config["eval"])

    @classmethod
    async def score(cls, evidence: Evidence, judge: Model | None) -> Verdict:
        return await asyncio.to_thread(evaluator.evaluate, evidence)

    async def _stop_recording(self, page: Any) -> None:
        """Drop the recording of an episode that ended in an error, and so was not graded."""
        if folder := self._recordings.pop(page.context, None):
            with folder, contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(page.context.tracing.stop_har(), _STOP_SECONDS)


def reduced(recorded: bytes, checks: Any) -> bytes:
    """Cut a HAR down to what the evaluator reads, leaving out sessions and access tokens.

    A header or cookie that one of `checks` names is kept too.
    """
    named, har = json.dumps(checks).lower(), json.loads(recorded)

    def cookie_value(name: str, value: str) -> str:
        asked = f'"{name.lower()}"' in named or f"{name.lower()}=" in named
        return value if name in _COOKIES or asked else _REMOVED

    def header(name: str, value: str) -> str | None:
        if name == "cookie":
            cookies = (each.strip().partition("=") for each in value.split(";"))
            return "; ".join(f"{key}={cookie_value(key, text)}" for key, _, text in cookies)
        kept = name in _HEADERS or name.startswith("sec-fetch-") or f'"{name}":' in named
        return value if kept else None

    for entry in har["log"]["entries"]:
        for message in (entry["request"], entry["response"]):
            message["headers"] = [
                {"name": each["name"], "value": value}
                for each in message.get("headers", ())
                if (value := header(each["name"].lower(), each["value"])) is not None
            ]
            for cookie in message.get("cookies", ()):
                cookie["value"] = cookie_value(cookie["name"], cookie["value"])
        content = entry["response"].get("content", {})
        if not any(kind in content.get("mimeType", "") for kind in ("json", "form")):
            content.pop("text", None)
            content.pop("encoding", None)
    return json.dumps(har).encode()


class WebArenaVerified(SharedSitesBenchmark):
    """WebArena's 812 tasks, revised, and graded from the answer and the network traffic."""

    name = "webarena-verified"
    task_type = VerifiedTask
    wheels = (
        Wheel(
            "webarena-verified",
            evaluator.VERSION,
            "91a0297a096a343a13ff5e0ebc35c39b3d926b27c4d5a8a57c833681acbc6b7a",
            (f"{_DATASET}/webarena-verified.json", f"{_DATASET}/subsets/{_HARD}"),
        ),
        TABLES,
    )
    variables = WebArena.variables
    site_names = WebArena.site_names
    table = WebArena.table  # Its own table keeps one parent per task, and so loses edges.

    def set_up(self) -> Iterator[str]:
        yield from super().set_up()
        if problem := evaluator.missing_requirement():
            yield f"To run the tasks, {problem}"

    def check_sites(self, tasks: Sequence[Task]) -> None:
        super().check_sites(tasks)
        if problem := evaluator.missing_requirement():
            raise InputError(f"{self.name}: {problem}")

    def _subsets(self) -> Mapping[str, Sequence[int]]:
        path: Path | None = self.find(_HARD) or self.find(f"subsets/{_HARD}")
        subset = read_json(path) if path else {"task_ids": []}
        if not isinstance(subset, dict) or not isinstance(subset.get("task_ids"), list):
            raise InputError(f"{path} is not a subset: it has no list of task_ids")
        return {"hard": subset["task_ids"], **WebArena.subsets}
