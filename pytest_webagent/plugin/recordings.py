"""Where a run's recordings go. With a baseline, they wait in the run folder for the gate."""

import filecmp
from collections.abc import Iterable
from pathlib import Path

from pytest_webagent.cassettes import cassette_path
from pytest_webagent.plugin.entrants import Cassettes
from pytest_webagent.results.record import Identity, Record


def cassette_of(identity: Identity, folder: Path) -> Path:
    return cassette_path(folder, identity.agent, identity.model, identity.case)


def files_to_record(identity: Identity, cassettes: Cassettes, *, har: bool) -> list[Path]:
    """The files of the cassette folder that an episode may write."""
    cassette = cassette_of(identity, cassettes.folder)
    # A scripted agent asks no model, so `once` never finds a cassette for it and writes none.
    asks = cassettes.mode == "rewrite" or not identity.scripted
    files = [cassette] if asks and cassettes.records(cassette) else []
    if har and cassettes.records_har(cassette, has_model=identity.model is not None):
        files.append(cassette.with_suffix(".har"))
    return files


def waiting_recordings(
    records: Iterable[Record], source: Path, cassettes: Cassettes
) -> dict[Path, Path | None]:
    """For each file of the cassette folder that is out of date, its replacement in `source`.

    None stands for a cassette whose episode was recorded again and made no call.
    """
    waiting: dict[Path, Path | None] = {}
    for record in records:
        if record.trace is None or record.outcome == "error":  # It did not run its course.
            continue
        new, old = cassette_of(record, source), cassette_of(record, cassettes.folder)
        if not cassettes.records(old) and new.exists():
            continue  # With `once`, a cassette that has appeared meanwhile stays.
        if cassettes.records(old) and old.exists() and not new.exists():
            waiting[old] = None
        for suffix in (".yaml", ".har"):
            file, target = new.with_suffix(suffix), old.with_suffix(suffix)
            if file.is_symlink() or not file.is_file():  # A shard may come from elsewhere.
                continue
            if not (target.is_file() and filecmp.cmp(file, target, shallow=False)):
                waiting[target] = file
    return waiting
