"""Follow a run folder while it is written, and read only what is new in it."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import LogReader, RunFolder
from pytest_webagent.results.progress import seconds_left
from pytest_webagent.results.record import Record
from pytest_webagent.results.spend import Spend
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.overview import Overview

_SECONDS_OF_READING = 0.3
_REST_FOR_EACH_SECOND = 10


class LiveRun:
    """One run as far as it has come. Its folder need not exist yet."""

    def __init__(self, folder: RunFolder, started: object) -> None:
        """`started` is from run.json, and tells this run from another that takes its folder."""
        self.folder, self.started, self.overview = folder, started, Overview([folder])
        self._manifest: dict[str, Any] = {}
        self._log = LogReader(folder.log, Record.from_json, "an episode")
        self._tests, self._spend = _FinishedTests(folder), Spend(folder.path)
        self._running: dict[str, tuple[float, list[dict[str, Any]]]] = {}
        """For each worker's file, when it was written and the episodes in it."""
        self._rows: list[dict[str, Any]] = []
        """A row for each line of episodes.jsonl, so that a page can ask for those that it lacks."""
        self._summary, self._version = self.overview.summary([{}]), 1
        self._is_behind, self._summing_seconds, self._rests_until = False, 0.0, 0.0
        self._problem: str | None = None

    def news(self, manifest: dict[str, Any], rows: int, version: int) -> dict[str, Any]:
        """What a page lacks that has so many `rows`, and the summary of that `version`."""
        in_use = self.folder.is_in_use()
        try:
            self._tests.read()
            # The statistics take in every episode, so a large run has them worked out less often.
            if manifest != self._manifest or time.monotonic() >= self._rests_until:
                self._read_episodes(manifest)
            status = self._status(manifest, in_use)
        except InputError as error:
            status = {"state": "damaged", "problem": str(error), "running": []}
        summary = None if version == self._version else self._summary
        return {
            "rows": self._rows[rows:],
            "version": self._version,
            "summary": summary,
            "status": status,
        }

    def screenshot(self, worker: str, index: int) -> bytes:
        """The screenshot of a running episode's latest step. Raises LookupError for none."""
        step = self._running[worker][1][index]["step"] or {}
        return base64.b64decode(step["screenshot"] or "")

    def _read_episodes(self, manifest: dict[str, Any]) -> None:
        """Take in new episodes for a short while, and sum up if there were any."""
        known, self._is_behind = len(self._rows), False
        deadline = time.monotonic() + max(_SECONDS_OF_READING, 3 * self._summing_seconds)
        try:
            for record in self._log.read():
                self._rows.append(self.overview.add(StoredEpisode(self.folder, record)))
                if time.monotonic() > deadline:
                    self._is_behind = True
                    break
        except InputError as error:
            self._problem = str(error)
        if len(self._rows) > known or manifest != self._manifest:
            started = time.monotonic()
            self._summary, self._version = self.overview.summary([manifest]), self._version + 1
            self._tests.broken = {r.test for _, r in self.overview.episodes if r.outcome == "error"}
            self._manifest, self._summing_seconds = manifest, time.monotonic() - started
            if not self._is_behind:
                self._rests_until = started + _REST_FOR_EACH_SECOND * self._summing_seconds

    def _status(self, manifest: dict[str, Any], in_use: bool) -> dict[str, Any]:
        """Whether the run goes on, how far it is, what it has spent and what it is playing."""
        if not manifest:
            state = "waiting"
        elif manifest.get("finished"):
            state = "complete" if manifest.get("complete") else "stopped"
        elif in_use:
            state = "running"
        else:  # It may have ended since its manifest was read.
            state = "killed" if self.folder.read_manifest() == manifest else "running"
        tests, (spent, unpriced) = self._tests, self._spend.read()
        done, left, elapsed = tests.done, None, _elapsed(manifest) if state != "killed" else None
        if state == "running" and elapsed and tests.now and done < tests.total:
            left = seconds_left(elapsed, len(tests.now), tests.total - done)
        return {
            "state": state,
            "problem": self._problem,
            "behind": self._is_behind,
            "done": done,
            "total": tests.total,
            "seconds": elapsed,
            "seconds_left": left,
            "spent": spent,
            "unpriced": unpriced,
            "running": list(self._playing()) if state == "running" else [],
        }

    def _playing(self) -> Iterator[dict[str, Any]]:
        """The episodes under way. One whose worker has died is left out when its test ends."""
        before, self._running = self._running, {}
        for path in self.folder.running.glob("[!.]*.json"):
            with suppress(OSError, ValueError):
                written, known = path.stat().st_mtime, before.get(path.stem)
                if known is None or known[0] != written:
                    known = written, json.loads(path.read_bytes())
                self._running[path.stem] = known
        latest = {}  # A lost worker's episode may have begun again on another.
        for worker, (written, episodes) in sorted(self._running.items(), key=lambda w: w[1][0]):
            for index, episode in enumerate(episodes):
                step, image = episode["step"], f"running/{worker}-{index}.jpg?{written}"
                latest[episode["id"]] = episode | {
                    "worker": f"{worker}-{index}",
                    "seconds": episode["seconds"] + max(time.time() - written, 0),
                    "step": step and step | {"screenshot": step["screenshot"] and image},
                }
        listed = sorted(latest.values(), key=lambda episode: episode["worker"])
        return (episode for episode in listed if episode["test"] not in self._tests.now)


class _FinishedTests:
    """Follows progress.jsonl, and counts the tests that the latest session has left to run."""

    def __init__(self, folder: RunFolder) -> None:
        self.total = 0
        self.now: set[str] = set()
        """The tests that have ended in the latest session."""
        self.broken: set[str] = set()
        """The tests with an episode that ended in an error, which a resumed run plays again."""
        self._log = LogReader(folder.progress, dict, "a JSON object")
        self._ended: dict[str, dict[str, Any]] = {}
        self._kept: set[str] = set()

    @property
    def done(self) -> int:
        return len(self.now) + len(self._kept - self.broken)

    def read(self) -> None:
        for event in self._log.read():
            if "selected" in event:  # Each session begins with this line.
                self.total, self.now = len(event["selected"]), set()
                self._kept = {test for test, line in self._ended.items() if not line.get("again")}
            elif test := event.get("test"):
                # A session repeats the line of a finished test that it is going to run again.
                if test not in self._kept or event != self._ended[test] | {"again": True}:
                    self.now.add(test)
                self._kept.discard(test)
                self._ended[test] = event


def latest_run(path: Path) -> RunFolder:
    """The run folder at `path` or, in a folder of runs, the one that was written to last."""
    own = RunFolder(path)
    inner = [] if own.manifest.exists() else path.glob(f"*/{own.manifest.name}")
    newest = max(inner, key=lambda manifest: manifest.stat().st_mtime, default=None)
    return RunFolder(newest.parent) if newest else own


def _elapsed(manifest: dict[str, Any]) -> float | None:
    """The seconds that the run's latest session has taken, if the manifest says."""
    with suppress(LookupError, TypeError, ValueError):
        session, finished = (manifest.get("resumed") or [manifest])[-1], manifest.get("finished")
        end = datetime.fromisoformat(finished).timestamp() if finished else time.time()
        return end - datetime.fromisoformat(session["started"]).timestamp()
    return None
