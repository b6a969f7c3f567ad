"""The run folder: run.json, episodes.jsonl, and a folder for each episode."""

import errno
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import RUNS
from pytest_webagent.core.text import file_name
from pytest_webagent.results.record import Record

RUN_FORMAT = 1
_SECONDS_TO_CLAIM = 0.2  # `is_in_use` holds the lock for a moment.
T = TypeVar("T")


@dataclass(frozen=True)
class RunFolder:
    """The paths in a run folder, and the reading and appending of its files."""

    path: Path

    @property
    def manifest(self) -> Path:
        return self.path / "run.json"

    @property
    def log(self) -> Path:
        return self.path / "episodes.jsonl"

    @property
    def progress(self) -> Path:
        return self.path / "progress.jsonl"

    @property
    def spend(self) -> Path:
        return self.path / "spend.log"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def running(self) -> Path:
        """A file for each process with its episodes under way. It lasts as long as the run."""
        return self.path / "running"

    @property
    def cassettes(self) -> Path:
        return self.path / "cassettes"

    @property
    def episodes(self) -> Path:
        return self.path / "episodes"

    def episode(self, episode_id: str, attempt: int = 1) -> Path:
        suffix = f"-attempt{attempt}" if attempt > 1 else ""
        return self.episodes / f"{file_name(episode_id)}{suffix}"

    def write_manifest(self, manifest: Mapping[str, Any]) -> None:
        write_atomically(self.manifest, json.dumps({"format": RUN_FORMAT, **manifest}, indent=2))

    def hide_from_git(self) -> None:
        """Have git ignore the default folder of runs, so that a run leaves its checkout clean."""
        if self.path.parent.name == RUNS:
            (self.path.parent / ".gitignore").write_text("*\n")

    def append(self, record: Record) -> None:
        append_line(self.log, json.dumps(record.to_json()))

    def append_event(self, event: Mapping[str, Any]) -> None:
        append_line(self.progress, json.dumps(event))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder for a block, and mend any line that a kill has torn off."""
        from filelock import FileLock, Timeout

        made = [each for each in (self.path, *self.path.parents) if not each.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.lock, timeout=_SECONDS_TO_CLAIM, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{self.path} is in use by another run") from None
        try:
            for log in (self.log, self.progress, self.spend):
                _mend_torn_line(log)
            self._clear_running()
            yield
        finally:
            self._clear_running()
            with suppress(OSError):
                self.lock.unlink()
            lock.release()
            with suppress(OSError):  # Only if nothing was written.
                for each in made:
                    each.rmdir()

    def is_in_use(self) -> bool:
        """Whether a run has claimed the folder and is alive. If that cannot be tried, it may be."""
        from filelock import FileLock

        if not self.lock.exists():
            return False
        try:
            with FileLock(self.lock, blocking=False):
                return False
        except OSError:  # filelock's Timeout is one.
            return True

    def _clear_running(self) -> None:
        """Remove what workers that died have left in `running`, and nothing of anyone else's."""
        with suppress(OSError):
            for path in self.running.glob(f"{'[0-9a-f]' * 12}.json"):
                path.unlink()
            self.running.rmdir()

    def read_manifest(self) -> dict[str, Any]:
        if not self.manifest.is_file():
            raise InputError(f"{self.path} is not a run folder: it has no {self.manifest.name}")
        return read_versioned(self.manifest, "a run", RUN_FORMAT)

    def attempts(self) -> Iterator[Record]:
        """Every line of episodes.jsonl, earlier attempts included."""
        return LogReader(self.log, Record.from_json, "an episode").read()

    def events(self) -> Iterator[dict[str, Any]]:
        """The lines of progress.jsonl: the run's tests, how each ended, and its sites' resets."""
        return LogReader(self.progress, dict, "a JSON object").read()

    def records(self) -> list[Record]:
        """The last attempt at each episode."""
        return list({record.id: record for record in self.attempts()}.values())


class LogReader(Generic[T]):
    """Reads a JSON Lines file that may be growing, and parses each line as a `kind`."""

    def __init__(self, path: Path, parse: Callable[[Any], T], kind: str) -> None:
        self._path, self._parse, self._kind = path, parse, kind
        self._offset = self._lines = 0

    def read(self) -> Iterator[T]:
        """Yield the lines that are new since the last call, but for a last one that is torn."""
        if not self._path.exists():
            return
        with self._path.open("rb") as log:
            log.seek(self._offset)
            for line in log:
                try:
                    parsed = [self._parse(json.loads(line))] if line.strip() else []
                except (ValueError, TypeError, RecursionError):
                    if line.endswith(b"\n") and log.read().strip():
                        where = f"{self._path}, line {self._lines + 1}"
                        raise InputError(f"{where}: not {self._kind}") from None
                    return
                self._offset += len(line)
                self._lines += line.endswith(b"\n")
                yield from parsed


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait to be the only process that reads and rewrites a file. No lock file is left behind."""
    from filelock import FileLock

    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    lock = real.with_name(f".{real.name}.lock")
    while True:
        with lock.open("a") as witness, FileLock(lock):
            # The last holder deletes the file, and a lock on a deleted file keeps nobody out.
            if os.fstat(witness.fileno()).st_nlink:
                witness.close()
                try:
                    yield
                finally:
                    with suppress(OSError):
                        lock.unlink()
                return


def read_versioned(path: Path, kind: str, latest: int) -> dict[str, Any]:
    """Read a JSON file of ours, and refuse it if it is damaged or of a later format."""
    try:
        document: dict[str, Any] = json.loads(path.read_bytes())
        later = document["format"] > latest
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path} is damaged: it is not {kind}'s JSON") from None
    if later:
        raise InputError(
            f"{path} has format {document['format']}, and this version reads up to {latest}. "
            "Upgrade pytest-webagent."
        )
    return document


def append_line(path: Path, line: str) -> None:
    """Append a line to a log. If it does not fit on the disk, none of it is left there."""
    with path.open("ab", buffering=0) as log:
        text = f"{line}\n".encode()
        if (written := log.write(text)) < len(text):
            log.truncate(log.tell() - written)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def explain_write_error(error: Exception, folder: Path) -> str:
    """A sentence that says which write failed, and why."""
    place, cause = getattr(error, "filename", None) or folder, getattr(error, "strerror", error)
    if is_disk_full(error):
        return f"the disk is full, at {place} ({cause}). Free some space, then resume the run."
    return f"cannot write {place}: {cause or error}"


def _mend_torn_line(path: Path) -> None:
    """Remove a log's last line if a kill tore it off, or end it if it lacks only its line break."""
    if not path.is_file() or not (text := path.read_bytes()):
        return
    start = text.rstrip().rfind(b"\n") + 1
    with path.open("r+b") as log:
        try:
            if path.suffix == ".jsonl" or not text.endswith(b"\n"):
                json.loads(text[start:])
        except (ValueError, RecursionError):
            log.truncate(start)
        else:
            log.seek(0, os.SEEK_END)
            log.write(b"" if text.endswith(b"\n") else b"\n")
