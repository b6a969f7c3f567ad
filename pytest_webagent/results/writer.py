"""Write a run folder as results come in, so that the run can be read or resumed at any moment."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from pytest_webagent.core.atomic import why_unwritable
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.redaction import without_credentials
from pytest_webagent.results.folder import RunFolder, explain_write_error
from pytest_webagent.results.provenance import git_state, now, versions
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.trace import write_trace
from pytest_webagent.settings import Settings


class RunWriter:
    """The one writer of a run's run.json, episodes.jsonl and progress.jsonl.

    Nothing is written before `open`. A write that fails raises OSError.
    """

    def __init__(self, folder: RunFolder, settings: Settings, here: Path, root: Path) -> None:
        """`here` is the working folder, and `root` is the project's."""
        self.folder, self._settings, self._here, self._root = folder, settings, here, root
        self._manifest: dict[str, Any] | None = None
        self._claim: ExitStack | None = None

    @property
    def is_open(self) -> bool:
        return self._manifest is not None

    def check_writable(self) -> None:
        """Refuse a run folder that cannot be written, before anything is paid for."""
        for path in (self.folder.path, self.folder.episodes, self.folder.cassettes):
            if cause := why_unwritable(path, folder=True):
                raise InputError(f"{setting('out')}: cannot make {path}, as {cause}")

    def check_unused(self) -> None:
        """Refuse a folder that holds a run, unless that run is to be resumed."""
        if not self._settings.resume and (
            self.folder.manifest.exists() or self.folder.log.exists()
        ):
            resume = f", or carry that run on with {setting('resume')}"
            raise InputError(
                f"{setting('out')}: {self.folder.path} holds a run already. "
                f"Name another folder{'' if self._settings.for_a_person else resume}."
            )

    def claim(self) -> None:
        """Lock the folder against other runs until `release`, and refuse it if it is used."""
        if self._claim is None:
            self._claim = ExitStack()
            try:
                self._claim.enter_context(self.folder.claimed())
                self.check_unused()
            except BaseException:
                self.release()
                raise

    def release(self) -> None:
        if self._claim is not None:
            self._claim.close()
            self._claim = None

    def open(self, **started_with: object) -> None:
        """Write run.json, with `started_with` among its fields, or note that the run is resumed."""
        self.claim()
        self.folder.hide_from_git()
        session = {"started": now(), "git": git_state(self._root)}
        if self.folder.manifest.exists():
            manifest = self.folder.read_manifest()
            manifest["resumed"] = [*manifest.get("resumed", ()), session]
        else:
            given = stored_settings(self._settings, self._here)
            manifest = {**session, **started_with, "settings": given, "versions": versions()}
        manifest |= {"finished": None, "complete": False, "stopped": None}
        self.folder.write_manifest(manifest)
        self._manifest = manifest

    def add(self, event: Mapping[str, Any] | None = None, records: Iterable[Record] = ()) -> None:
        """Append a line to progress.jsonl, and then the records to episodes.jsonl."""
        if event is not None:
            self.folder.append_event(event)
        for record in records:
            self.folder.append(record)

    def note_browser(self, version: str | None) -> None:
        """Store the browser's version, which is known only once one has started."""
        assert self._manifest is not None
        if not self._manifest["versions"].get("browser"):
            self._manifest["versions"]["browser"] = version
            self.folder.write_manifest(self._manifest)

    def close(self, *, complete: bool, stopped: str | None) -> None:
        """Note in run.json that the run has ended, and why if it was `stopped`."""
        assert self._manifest is not None
        ended = {"finished": now(), "complete": complete, "stopped": stopped}
        self.folder.write_manifest(self._manifest | ended)


def store_episode(folder: RunFolder, identity: Identity, episode: Episode, attempt: int) -> Record:
    """Write an episode's trace into its own folder, and return its line for episodes.jsonl."""
    write_trace(path := folder.episode(identity.id, attempt), identity.id, episode)
    trace = path.relative_to(folder.path).as_posix()
    return Record.of(identity, episode, attempt=attempt, trace=trace)


def stored_settings(settings: Settings, here: Path) -> dict[str, list[str]]:
    """The given settings as run.json holds them. An agent that is an object is left out."""
    names = tuple(agent for agent in settings.agent if isinstance(agent, str))
    texts = (settings.replaced(agent=names) if settings.agent else settings).as_texts(here)
    return {name: [*map(without_credentials, given)] for name, given in texts.items()}


@contextmanager
def derived_run(out: Path, sources: Iterable[Path], kind: str) -> Iterator[RunFolder]:
    """A scratch run folder, not yet made, that becomes `out` only if the block succeeds.

    This is for a run that is made from the folders in `sources`, each of which is a `kind`.
    """
    real = out.resolve()
    if any(real.is_relative_to(source.resolve()) for source in sources):
        raise InputError(
            f"--out: {out} is inside {kind}, which is never changed. Name another folder."
        )
    if real.exists() and (not real.is_dir() or any(real.iterdir())):
        raise InputError(f"--out: {out} is there already, and is not empty. Name a new folder.")
    real.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=real.parent, prefix=f".{real.name}-") as scratch:
        yield (draft := RunFolder(Path(scratch, "run")))
        with suppress(FileNotFoundError):
            real.rmdir()
        draft.path.rename(real)


@contextmanager
def write_errors_explained(folder: RunFolder) -> Iterator[None]:
    """Turn an OSError of the block into an InputError that names the place and the cause."""
    try:
        yield
    except OSError as error:
        raise InputError(explain_write_error(error, folder.path)) from None
