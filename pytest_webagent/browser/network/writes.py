"""What a guard is told about the writes that pages send."""

from dataclasses import dataclass
from typing import Protocol

from playwright.async_api import Page

READ_METHODS = ("GET", "HEAD", "OPTIONS")
MESSAGE = "WebSocket message"
LONGEST_BODY = 2000


@dataclass(frozen=True)
class Write:
    """A request that may change something, or a WebSocket message."""

    method: str
    """An HTTP method, or `MESSAGE`."""
    url: str
    body: str
    """The start of the body. In a page's report it is empty unless the body is a text."""
    beacon: bool = False


class WriteGuard(Protocol):
    """Decides which writes may leave the browser."""

    def note(self, write: Write, page: Page, timer: int | None) -> None:
        """Take a page's report that it is sending a write. A worker's writes have no report.

        `timer` is set if a timer sent it: the number of the action that set the timer, or 0.
        """

    async def allows(self, write: Write) -> bool:
        """Decide on a write, which is held until this returns."""

    def close(self) -> None:
        """Ask nobody from now on, as the episode is over."""
