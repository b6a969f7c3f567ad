"""Element ids: digits in the order first seen, behind letters inside a frame."""

import string
from collections import Counter

from pytest_webagent.browser.pages.target import Address, Frame, Target


class Ids:
    """Chromium's own node ids differ between runs; these depend only on what the page did."""

    def __init__(self, document: int = -1) -> None:
        self.document = document
        """Which of the tab's documents these ids belong to."""
        self.addresses: dict[str, Address] = {}
        self._ids: dict[tuple[Target, int], str] = {}
        self._prefixes: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, frame: Frame, backend_id: int) -> str:
        key = (frame.target, backend_id)
        if key not in self._ids:
            if frame.id not in self._prefixes:
                self._prefixes[frame.id] = _letters(len(self._prefixes))
            prefix = self._prefixes[frame.id]
            self._counts[prefix] += 1
            self._ids[key] = f"{prefix}{self._counts[prefix]}"
            self.addresses[self._ids[key]] = Address(frame, backend_id)
        return self._ids[key]


def _letters(number: int) -> str:
    """'', 'a' to 'z', 'aa' and so on."""
    if number == 0:
        return ""
    rest, last = divmod(number - 1, 26)
    return _letters(rest) + string.ascii_lowercase[last]
