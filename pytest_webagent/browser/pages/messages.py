"""The messages of a step that no snapshot holds: a toast that has gone, or the browser's bubble."""

import math
import re
import time
from collections.abc import Callable, Iterable

from pytest_webagent.browser.pages.devtools import Json

VALIDATION = "validation"
"""The kind of the message that the browser shows on a field when it refuses a form."""
_MOST = 10
_SPACE_OR_DIGITS = re.compile(r"[\s\d]+")
_PROGRESS = re.compile(r"(?:…|\.\.\.)$")


class PassingMessages:
    """Collects what settle.js reports, from a step's first action until the next step's."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._since = -math.inf
        self._observed = False
        self._before: list[str] = []
        self._latest: list[str] = []

    def begin_step(self) -> None:
        """Forget the messages that an observation has shown. Within a step this does nothing."""
        if self._observed:
            self._kinds.clear()
            self._since, self._observed, self._before = time.monotonic(), False, self._latest

    def add(self, reported: Iterable[Json]) -> None:
        """Take messages from a page. Those from while the agent thought are no part of a step."""
        elapsed_ms = (time.monotonic() - self._since) * 1000
        for each in reported:
            if each["age"] <= elapsed_ms:
                self._kinds.setdefault(str(each["text"]), str(each["role"]))

    def observe(self, texts: list[str], hide: Callable[[str], str]) -> list[tuple[str, str]]:
        """Return the kind and text of each message that is news beside a page with these texts."""
        self._observed, self._latest = True, texts
        if not self._kinds:
            return []
        known = {_gist(line) for text in (*self._before, *texts) for line in text.split("\n")}
        masked = [(kind, hide(said)) for said, kind in self._kinds.items()]
        return [
            (kind, said)
            for kind, said in masked
            if kind == VALIDATION or not (_PROGRESS.search(said) or _gist(said) in known)
        ][:_MOST]


def _gist(text: str) -> str:
    """Return a text without its spacing and letter case, and without numbers that may count on."""
    return _SPACE_OR_DIGITS.sub("", text.casefold())
