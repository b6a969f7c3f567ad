"""The clock for the limits on waiting for a page."""

import contextlib
import time
from collections.abc import Iterator


class WaitClock:
    """Tells seconds like `time.monotonic`, but stands still while a person is being asked."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._stopped_at: float | None = None

    def now(self) -> float:
        return (self._stopped_at or time.monotonic()) - self._lost

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Stop the clock for a block. Such blocks must not overlap."""
        self._stopped_at = since = time.monotonic()
        try:
            yield
        finally:
            self._stopped_at = None
            self._lost += time.monotonic() - since
