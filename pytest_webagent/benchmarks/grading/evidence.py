"""The evidence behind a verdict, stored with the episode so that it can be graded again."""

import json
from collections.abc import Awaitable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pytest_webagent.benchmarks.datafile import Config, filled
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError

EVIDENCE_FORMAT = 1
EVIDENCE_FILE = "evidence.json"
HAR_FILE = "network.har"


class NeedsLiveSite(Exception):
    """A check asks for something that was not read from the site when the episode ran."""


@dataclass
class Evidence:
    """Everything that grading needs once the browser is gone: task, answer and page readings."""

    config: Config
    addresses: Mapping[str, str]
    ending: str
    answer: str | None
    url: str
    detail: str = ""
    readings: dict[str, Any] = field(default_factory=dict)
    """What each page check read from the live site, by the check's key."""
    rulings: dict[str, str] = field(default_factory=dict)
    """The judge's reply to each question, by the question's hash."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The benchmark's settings that bear on the verdict."""
    har: bytes | None = field(default=None, repr=False)

    @property
    def checks(self) -> Any:
        """The task's `eval` entry, with the sites' addresses filled in."""
        return filled(self.config["eval"], self.addresses)

    @property
    def intent(self) -> str:
        """The task's goal, with the sites' addresses filled in."""
        return str(filled(self.config["intent"], self.addresses))

    @property
    def stated(self) -> str | None:
        """The agent's answer, or "N/A" if it gave up, as BrowserGym reads it."""
        return "N/A" if self.ending == Ending.INFEASIBLE else self.answer

    async def attach_to(self, grading: Awaitable[Verdict]) -> Verdict:
        """Await a verdict and attach this evidence to it, or to the error that stopped it."""
        try:
            verdict = await grading
        except EpisodeStop as stop:
            stop.attachments = self.files()
            raise
        return replace(verdict, attachments=self.files())

    def files(self) -> dict[str, bytes]:
        """Return the files that store this evidence in the episode's folder, by name."""
        fields = {"format": EVIDENCE_FORMAT, **asdict(self)}
        har = fields.pop("har")
        files = {EVIDENCE_FILE: json.dumps(fields, indent=1).encode()}
        return files | ({HAR_FILE: har} if har else {})

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read the evidence stored in an episode's folder, or return None if there is none."""
        path, har = folder / EVIDENCE_FILE, folder / HAR_FILE
        if not path.is_file():
            return None
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format") > EVIDENCE_FORMAT:
                raise InputError(f"{path} has a later format. Upgrade pytest-webagent.")
            return cls(**fields, har=har.read_bytes() if har.is_file() else None)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise InputError(f"{path} is damaged") from None
