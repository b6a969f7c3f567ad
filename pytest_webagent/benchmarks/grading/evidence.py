"""All that a verdict rests on. It is kept with the episode, which can then be graded again."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.placeholders import filled
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import InputError

EVIDENCE_FORMAT = 1
EVIDENCE_FILE = "evidence.json"
HAR_FILE = "network.har"


class NeedsLiveSite(Exception):
    """A check asks for something that was not read from the site when the episode ran."""


@dataclass
class Evidence:
    config: Config
    addresses: Mapping[str, str]
    ending: str
    answer: str | None
    url: str
    detail: str = ""
    readings: dict[str, Any] = field(default_factory=dict)
    """What each check of a page found there."""
    rulings: dict[str, str] = field(default_factory=dict)
    """The judge's reply to each question."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those of the benchmark that bear on the verdict."""
    har: bytes | None = field(default=None, repr=False)

    @property
    def checks(self) -> Any:
        return filled(self.config["eval"], self.addresses)

    @property
    def intent(self) -> str:
        return str(filled(self.config["intent"], self.addresses))

    @property
    def stated(self) -> str | None:
        """The answer, with giving up read as BrowserGym reads it."""
        return "N/A" if self.ending == Ending.INFEASIBLE else self.answer

    def files(self) -> dict[str, bytes]:
        fields = {"format": EVIDENCE_FORMAT, **asdict(self)}
        har = fields.pop("har")
        files = {EVIDENCE_FILE: json.dumps(fields, indent=1).encode()}
        return files | ({HAR_FILE: har} if har else {})

    @classmethod
    def read(cls, folder: Path) -> Self | None:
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
