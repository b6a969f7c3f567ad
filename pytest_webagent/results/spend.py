"""What a run has paid so far, shared by its workers through a file."""

import threading
from pathlib import Path

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, setting
from pytest_webagent.results.folder import RunFolder, append_line

_UNKNOWN = b"unknown"


class Spend:
    """The run's spending, and its cost limit.

    Each live call appends its price to spend.log. A short append is atomic, so workers need no lock
    on the file.
    """

    def __init__(self, run_folder: Path, limit: float | None = None) -> None:
        self._file, self.limit = RunFolder(run_folder).spend, limit
        self._offset, self._total, self._unpriced = 0, 0.0, False
        self._lock = threading.Lock()

    @property
    def total(self) -> float:
        return self.read()[0]

    def read(self) -> tuple[float, bool]:
        """The dollars so far, and whether any call had no known price."""
        with self._lock:
            if self._file.exists():
                with self._file.open("rb") as log:
                    log.seek(self._offset)
                    whole_lines = log.read().rpartition(b"\n")[0]
                self._offset += len(whole_lines)
                prices = whole_lines.split()
                self._unpriced |= _UNKNOWN in prices
                self._total += sum(float(price) for price in prices if price != _UNKNOWN)
            return self._total, self._unpriced

    def spend(self, dollars: float | None) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        append_line(self._file, _UNKNOWN.decode() if dollars is None else f"{dollars:.10f}")

    def check(self) -> None:
        """Stop the run if the cost limit is reached, or cannot be kept for want of a price."""
        if self.limit is None:
            return
        total, unpriced = self.read()
        if total >= self.limit:
            message = f"${total:.4f} is spent, and {setting('max_cost')} is ${self.limit:g}."
            raise EpisodeStop(Ending.BUDGET, message, fatal=True)
        if unpriced:
            raise EpisodeStop(
                Ending.BUDGET,
                f"{setting('max_cost')} cannot be kept, because the price is unknown for a model "
                "call that was made. Give it in dollars per million tokens, as in "
                f"{setting('model', 'NAME,input_price=1,output_price=4')}, "
                "or run without the limit.",
                fatal=True,
            )
