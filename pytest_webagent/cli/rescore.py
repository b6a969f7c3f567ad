"""`webagent rescore`: grade a run's stored evidence again, into a new run folder."""

import argparse
import asyncio
import contextlib
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from pytest_webagent.cli.regrading import Grader
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.resume import History
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def option(name: str, **more: object) -> None:
        parser.add_argument(f"--{name}", f"--webagent-{name}", **more)  # type: ignore[arg-type]

    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder. It is only read")
    option("scoring", choices=("strict", "upstream"), help="which verdict decides")
    option("judge-model", metavar="PROVIDER/NAME", help="ask it, and not the run's judge's replies")
    option("data", type=Path, metavar="FILE", help="a task file whose checks replace the run's")
    option("out", type=Path, metavar="DIR", help="the new run folder (default: RUN-rescored)")


def run(arguments: argparse.Namespace) -> int:
    source = RunFolder(arguments.run.resolve())
    manifest, before = source.read_manifest(), source.records()
    out = _destination(source.path, arguments.out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        draft = RunFolder(Path(scratch, "run"))
        grader = Grader(draft, arguments)
        # A link in a run from elsewhere must not lead a write out of the copy.
        shutil.copytree(source.path, draft.path, ignore=_links)
        after = asyncio.run(grader.all(before))
        _replace_last_lines(draft, {record.id: record for record in after})
        _conclude_again(draft, before, after)
        settings = manifest.get("settings", {}) | {k: [v] for k, v in grader.changes.items()}
        history = [*manifest.get("rescored", ()), {"from": source.path.name, **grader.changes}]
        draft.write_manifest({**manifest, "settings": settings, "rescored": history})
        with contextlib.suppress(FileNotFoundError):
            out.rmdir()
        draft.path.rename(out)
    _report(before, after, grader.notes)
    print(f"The rescored run is in {out}")
    return int(
        any(new.outcome == "error" != old.outcome for old, new in zip(before, after, strict=True))
    )


def _destination(source: Path, named: Path | None) -> Path:
    if named is None:
        suffixes = ("-rescored" + (f"-{number}" if number > 1 else "") for number in count(1))
        paths = (source.with_name(source.name + suffix) for suffix in suffixes)
        return next(path for path in paths if not path.exists())
    out = named.resolve()
    if out.is_relative_to(source):
        raise InputError(f"--out: {named} is inside the run, which is never changed")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out: {named} is there already. Name a new folder.")
    return out


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def _replace_last_lines(folder: RunFolder, records: dict[str, Record]) -> None:
    """Earlier attempts, and fields that this version does not know, stay as they are."""
    lines = folder.log.read_bytes().splitlines() if records else []
    for number in reversed(range(len(lines))):
        with contextlib.suppress(ValueError, TypeError):  # A line that a kill tore off.
            old = json.loads(lines[number])
            if record := records.pop(Record.from_json(old).id, None):
                lines[number] = json.dumps(old | record.to_json()).encode()
    folder.log.write_bytes(b"".join(line + b"\n" for line in lines))


def _conclude_again(folder: RunFolder, before: Sequence[Record], after: Sequence[Record]) -> None:
    """A resume or a merge takes each test's outcome from progress.jsonl."""
    pairs = zip(before, after, strict=True)
    history = History(folder)
    for test in dict.fromkeys(new.test for old, new in pairs if old.outcome != new.outcome):
        if ended := history.regraded(test):
            folder.append_event(vars(ended))


def _report(before: Sequence[Record], after: Sequence[Record], notes: dict[str, list[str]]) -> None:
    for old, new in zip(before, after, strict=True):
        if old.outcome != new.outcome:
            why = f" ({new.detail!r})" if new.outcome == "error" else ""
            print(f"{new.id}: {old.outcome} -> {new.outcome}{why}")
    for title, ids in sorted(notes.items()):
        print(f"{title} ({len(ids)}):", *sorted(ids), sep="\n  ")
    for title, records in (("Before", before), ("After", after)):
        counts = Counter(record.outcome for record in records if record.counts)
        errors = f", with {counts['error']} in error" if counts["error"] else ""
        print(f"{title}: {counts['passed']} of {counts.total()} passed{errors}")
