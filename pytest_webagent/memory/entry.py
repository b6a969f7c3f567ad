"""One remembered run, and the site that it is filed under."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.errors import InputError

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f.]*:[0-9a-f:.]*")
_LONGEST_HOST = 253
_SCHEMES = ("http", "https")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """`outcome` and `ending` are plain strings, because a later version may know more of them."""

    site: str
    time: str
    """In UTC, like 2025-01-31T09:00:00Z."""
    goal: str
    outcome: str
    ending: str
    steps: int
    answer: str | None = None
    lesson: str | None = None

    @property
    def result(self) -> str:
        return result_of(self.outcome, self.ending)


def result_of(outcome: str, ending: str) -> str:
    """Only a check makes a pass: an answer may well be "I could not do it"."""
    if outcome == Outcome.PASSED:
        return "passed"
    if outcome == Outcome.ERROR:
        return f"error ({ending})"
    if ending in (Ending.ANSWERED, Ending.DONE):
        return "failed its check" if outcome == Outcome.FAILED else f"{ending}, unchecked"
    return f"failed ({ending})"


def site_of(text: str) -> str:
    """The host of an address or a domain. The port is left out: a test's is new on every run."""
    name = text.strip().lower()
    with suppress(ValueError):
        parts = urlsplit(name if "://" in name else f"http://{name}")
        host = name if _HOST.fullmatch(name) else parts.hostname or ""
        if host != name:
            _ = parts.port
        host = host.encode("idna").decode().removesuffix(".")
        if parts.scheme in _SCHEMES and len(host) <= _LONGEST_HOST and _HOST.fullmatch(host):
            return host.removeprefix("www.") if host.count(".") > 1 else host
    raise InputError(f"{text[:300]!r} is not a site. Give a domain or an address: example.com")
