"""`webagent rescore`: grade a run's stored evidence again, into a new run folder."""

import argparse
import asyncio
import contextlib
import json
import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from pytest_webagent.cli.regrading import Grader
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.resume import RunHistory
from pytest_webagent.results.writer import derived_run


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
    out = arguments.out or _free_name(source.path)
    with derived_run(out, [source.path], "the run") as draft:
        grader = Grader(draft, arguments)
        # A link in a run from elsewhere must not lead a write out of the copy.
        shutil.copytree(source.path, draft.path, ignore=_links)
        after = asyncio.run(grader.all(before))
        _replace_last_lines(draft, {record.id: record for record in after})
        _conclude_again(draft, before, after)
        settings = manifest.get("settings", {}) | {k: [v] for k, v in grader.changes.items()}
        history = [*manifest.get("rescored", ()), {"from": source.path.name, **grader.changes}]
        draft.write_manifest({**manifest, "settings": settings, "rescored": history})
    _report(before, after, grader.notes)
    print(f"The rescored run is in {out.resolve()}")
    return int(
        any(new.outcome == "error" != old.outcome for old, new in zip(before, after, strict=True))
    )


def _free_name(source: Path) -> Path:
    """The first of RUN-rescored, RUN-rescored-2 and so on that does not exist."""
    suffixes = ("-rescored" + (f"-{number}" if number > 1 else "") for number in count(1))
    paths = (source.with_name(source.name + suffix) for suffix in suffixes)
    return next(path for path in paths if not path.exists())


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def _replace_last_lines(folder: RunFolder, records: dict[str, Record]) -> None:
    """Rewrite each episode's last line. Earlier attempts and unknown fields stay as they are."""
    lines = folder.log.read_bytes().splitlines() if records else []
    for number in reversed(range(len(lines))):
        with contextlib.suppress(ValueError, TypeError):  # A line that a kill tore off.
            old = json.loads(lines[number])
            if record := records.pop(Record.from_json(old).id, None):
                lines[number] = json.dumps(old | record.to_json()).encode()
    folder.log.write_bytes(b"".join(line + b"\n" for line in lines))


def _conclude_again(folder: RunFolder, before: Sequence[Record], after: Sequence[Record]) -> None:
    """Append the new outcome of each changed test to progress.jsonl, for a resume or a merge."""
    pairs = zip(before, after, strict=True)
    history = RunHistory(folder)
    for test in dict.fromkeys(new.test for old, new in pairs if old.outcome != new.outcome):
        if ended := history.regraded(test):
            folder.append_event(vars(ended))


def _report(before: Sequence[Record], after: Sequence[Record], notes: dict[str, list[str]]) -> None:
    """Print the episodes whose outcome changed, the notes, and the scores before and after."""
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
