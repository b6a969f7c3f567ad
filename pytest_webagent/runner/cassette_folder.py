"""A run's cassette folder: which episodes replay from it, and which files are recorded into it."""

import filecmp
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_webagent.cassettes import Cassette, cassette_path, pairs_in
from pytest_webagent.core.atomic import why_unwritable, write_together
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.settings import Settings


def cassette_of(identity: Identity, folder: Path) -> Path:
    """The path of an episode's cassette in a folder of cassettes."""
    return cassette_path(folder, identity.agent, identity.model, identity.case)


def place_healed(cassette: Cassette, *, test_passed: bool) -> None:
    """Move what a healing episode recorded from the run folder to the cassette folder.

    New calls count only if the whole test has passed. An upgrade holds the old calls alone.
    """
    assert cassette.partial is not None
    new, old = cassette.partial, cassette.path
    files: dict[Path, Path | str | None] = {}
    if new.exists() and (cassette.is_outdated if cassette.offline else test_passed):
        files[old] = new
    elif cassette.healed and test_passed:  # The agent no longer makes any call.
        files[old] = None
    traffic, old_traffic = new.with_suffix(".har"), old.with_suffix(".har")
    if test_passed and traffic.exists() and not (cassette.offline and old_traffic.exists()):
        files[old_traffic] = traffic
    write_together(files)


@dataclass(frozen=True)
class CassetteFolder:
    """The folder of cassettes that the settings name, with their record mode."""

    folder: Path
    mode: str
    staged: bool = False
    """Whether new recordings wait in the run folder until the gate puts them in `folder`."""

    @classmethod
    def of(cls, settings: Settings, root: Path) -> Self | None:
        """The settings' cassette folder, or None if calls are recorded in the run folder alone."""
        if settings.cassettes is None and settings.record is None:
            return None
        folder = settings.cassettes or root / "cassettes"
        return cls(
            folder / "cassettes" if (folder / "run.json").exists() else folder,
            settings.record or "none",
            staged=settings.baseline is not None and settings.record in ("once", "rewrite"),
        )

    def check(self) -> None:
        """Refuse a folder that is a file, or that is missing and is not to be recorded into."""
        if not self.folder.is_dir() and (self.mode == "none" or self.folder.exists()):
            raise InputError(
                f"{setting('cassettes')}: {self.folder} is not a folder. "
                f"To record into a new one, add {setting('record', 'once')}."
            )

    def recorded_pairs(self) -> list[tuple[str, str | None]]:
        """The names of each agent and model that has cassettes here."""
        self.check()
        return pairs_in(self.folder)

    def records(self, cassette: Path) -> bool:
        """Whether the episode that has this cassette is recorded, and not replayed."""
        return self.mode == "rewrite" or (self.mode != "none" and not cassette.exists())

    def records_har(self, identity: Identity) -> bool:
        """Whether the site's traffic is recorded for an episode, and not replayed."""
        cassette = cassette_of(identity, self.folder)
        # A live model takes its own way through the site, which an old HAR would not cover.
        is_live = identity.model is not None and self.records(cassette)
        return is_live or self.mode == "heal" or self.records(cassette.with_suffix(".har"))

    def check_writable(
        self, episodes: Iterable[Identity], *, har: bool, more: bool = False
    ) -> None:
        """Refuse to play episodes whose recordings could not be stored.

        With `more`, further episodes will be played whose files cannot be named yet.
        """
        creates = more and (self.mode == "rewrite" or not self.folder.is_dir())
        causes = [why_unwritable(self.folder, folder=True)] if creates else []
        for identity in episodes:
            cassette = cassette_of(identity, self.folder)
            # A scripted agent asks no model, so `once` finds no cassette for it and writes none.
            writes = self.records(cassette) or self.mode == "heal"
            if writes and (self.mode == "rewrite" or not identity.scripted):
                causes.append(why_unwritable(cassette))
            if har and self.records_har(identity):
                causes.append(why_unwritable(cassette.with_suffix(".har")))
        if cause := next(filter(None, causes), None):
            raise InputError(f"{setting('record')}: no recording can be stored, as {cause}")

    def waiting_in(self, source: Path, records: Iterable[Record]) -> dict[Path, Path | None]:
        """For each file here that is out of date, its replacement in the folder `source`.

        None stands for a cassette whose episode was recorded again and made no call.
        """
        waiting: dict[Path, Path | None] = {}
        for record in records:
            if record.trace is None or record.outcome == "error":  # It did not run to its end.
                continue
            new, old = cassette_of(record, source), cassette_of(record, self.folder)
            if not self.records(old) and new.exists():
                continue  # With `once`, a cassette that has appeared meanwhile stays.
            if self.records(old) and old.exists() and not new.exists():
                waiting[old] = None
            for suffix in (".yaml", ".har"):
                file, target = new.with_suffix(suffix), old.with_suffix(suffix)
                if file.is_symlink() or not file.is_file():  # A shard may come from elsewhere.
                    continue
                if not (target.is_file() and filecmp.cmp(file, target, shallow=False)):
                    waiting[target] = file
        return waiting
