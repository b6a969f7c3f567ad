"""Read an episode from a run folder, which may be damaged or come from anyone."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.text import without_ports
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.comparison import events_of
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.trace import TRACE_FILE
from pytest_webagent.viewer.changes import Row, line_by_line, side_by_side

_LARGEST_PACKED_FILE = 1_000_000


class StoredEpisode:
    """An episode's record, trace and files, read only from inside its run folder."""

    def __init__(self, run: RunFolder, record: Record) -> None:
        self.record = record
        self.folder = _inside(run.path.resolve(), record.trace)
        self.trace: dict[str, Any] | None = None
        self.problem: str | None = None
        """Why a trace that should be there cannot be shown."""
        if record.trace:
            self._read(StoredRun(run.path, {}, ()))

    def for_page(self, place_image: Callable[[Path], str]) -> dict[str, Any]:
        """Return the episode as data for the viewer. `place_image` gives a screenshot's URL."""
        shown: set[Path] = set()
        images = []
        for observation in _observations(self.trace) if self.trace else ():
            path = self._file(observation.get("screenshot"))
            images.append(path and place_image(path))
            shown.update(filter(None, [path]))
        return {
            "record": self.record.to_json(),
            "trace": self.trace and {**self.trace, "changes": _changes(self.trace), "script": None},
            "problem": self.problem,
            "images": images,
            "files": list(self._other_files(shown)),
            "events": self._events(),
            "request": self._missed_request(),
        }

    def step_texts(self) -> list[str]:
        """Return the actions and errors of the episode's steps."""
        steps = self.trace["steps"] if self.trace else ()
        found = (text for step in steps for text in (*step.get("actions", ()), step.get("error")))
        return [text for text in found if isinstance(text, str)]

    def _events(self) -> list[tuple[int, str, str]] | None:
        """Return what `webagent compare` holds against another episode, with each text hashed."""
        try:
            events = list(events_of(self.trace or {}, self.record))
            texts = [without_ports(text).encode(errors="replace") for _, _, text in events]
        except (KeyError, TypeError):
            return None
        return [
            (step, what, hashlib.sha256(text).hexdigest()[:12])
            for (step, what, _), text in zip(events, texts, strict=True)
        ]

    def _missed_request(self) -> list[Row] | None:
        """Return the request that missed its cassette, lined up with the nearest recorded one."""
        if self.record.ending != Ending.CASSETTE_MISS:
            return None
        paths = (self._file(f"request-{name}.txt") for name in ("recorded", "missed"))
        recorded, missed = (path and path.read_bytes().decode(errors="replace") for path in paths)
        return line_by_line(recorded or missed, missed) if missed else None

    def _read(self, run: StoredRun) -> None:
        """Load the episode's trace, or set `problem` to why it cannot be shown."""
        try:
            trace = run.trace(self.record) if self._file(TRACE_FILE) else None
            if trace is None:
                self.problem = "its trace is not in the run folder"
            else:
                _changes(trace)
                self.trace = trace
        except InputError as error:
            self.problem = str(error).replace(str(run.folder(self.record)), "", 1).lstrip("/\\")
        except (LookupError, TypeError, AttributeError):
            self.problem = f"{TRACE_FILE} is damaged: it is not a trace's JSON"

    def _file(self, name: object) -> Path | None:
        """Return the path of a file in the episode's folder, or None if there is no such file."""
        path = self.folder and _inside(self.folder, name)
        return path if path and path.is_file() else None

    def _other_files(self, shown: set[Path]) -> Iterator[dict[str, Any]]:
        """List the episode's other files. Downloads are embedded, as a link would run HTML."""
        if self.folder is None:
            return
        for found in sorted(set(self.folder.rglob("*")) - shown):
            name = found.relative_to(self.folder).as_posix()
            if name != TRACE_FILE and (path := self._file(name)):
                size = path.stat().st_size
                packed = name.startswith("downloads/") and size <= _LARGEST_PACKED_FILE
                content = base64.b64encode(path.read_bytes()).decode() if packed else None
                yield {"name": name, "size": size, "content": content}


def _observations(trace: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a trace's observations in order. A damaged trace raises KeyError or TypeError."""
    return [{**step["observation"]} for step in trace["steps"]] + [{**(trace["final"] or {})}]


def _changes(trace: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the pages that differ from their recording, each lined up with today's."""
    trees = [observation.get("tree", "") for observation in _observations(trace)]
    return [
        {**change, "rows": side_by_side(change["recorded_tree"], trees[change["step"]])}
        for change in trace.get("changes", ())
    ]


def _inside(folder: Path, name: object) -> Path | None:
    """Resolve a name within a folder, or return None if the name or a link leads out of it."""
    # A report gets shared, so it must not take in a file from elsewhere.
    if not isinstance(name, str) or "\0" in name:
        return None
    path = (folder / name).resolve()
    return path if path != folder and path.is_relative_to(folder) else None
