"""Keep locators in an episode's cassette, so that a replay of the same page need not try them.

Trying one makes Playwright load its scripts into the page, which is a good part of a step's time.
"""

import contextlib
import hashlib
import json
from typing import Any

from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.text import without_ports
from pytest_webagent.core.truncation import CUT
from pytest_webagent.redaction.mask import Mask
from pytest_webagent.runner.call_log import CallLog

_HEADER_KEY = "locators"
_IN_THE_TREE = ("role", "label", "text")
"""The kinds of locator that an equal tree vouches for. It does not show classes or attributes."""


class KnownLocators:
    """What was found for each action, by a hash of its page and of its step's actions so far."""

    def __init__(self, call_log: CallLog | None, mask: Mask) -> None:
        self._call_log, self._mask = call_log, mask
        self._page: Observation | None = None
        self._hash = hashlib.sha256()
        self._key = ""

    def recall(self, page: Observation, action: Action) -> dict[str, Any] | None:
        """Return what the recording found for this action, if it was on an equal page."""
        if page is not self._page:
            self._page, self._hash = page, hashlib.sha256(_encoded(page.tree))
        self._hash.update(_encoded(self._mask.hide(str(action))))  # A hash can betray a secret.
        is_whole = all(node.role != CUT for node in page.nodes)
        by_id = "bid" in action.arguments and action.name != "upload_file"
        self._key = self._hash.hexdigest()[:12] if is_whole and by_id else ""
        if self._call_log and self._key:
            with contextlib.suppress(LookupError, TypeError, ValueError):
                stored = self._call_log.cassette.recorded_header[_HEADER_KEY][self._key]
                return found if _lasts(found := dict(json.loads(stored))) else None
        return None

    def keep(self, found: dict[str, Any]) -> None:
        """Put what was found for the action of the last `recall` into any new recording."""
        text = json.dumps(found)
        if self._call_log and self._key and _lasts(found) and without_ports(text) == text:
            self._call_log.cassette.header.setdefault(_HEADER_KEY, {})[self._key] = text


def _lasts(found: dict[str, Any]) -> bool:
    """Whether an action has a locator, made only of what the page's tree shows."""
    parts = [part for target in found["targets"] for part in target["locator"]]
    return bool(parts) and all(part["by"] in _IN_THE_TREE for part in parts)


def _encoded(text: str) -> bytes:
    return without_ports(text).encode(errors="surrogatepass")
