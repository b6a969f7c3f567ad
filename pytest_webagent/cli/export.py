"""`webagent export`: a run's answers for a leaderboard, or its passed episodes as tests."""

import argparse
import json
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import StoredRun, load_run
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import NOT_FRESH, stale_replays
from pytest_webagent.results.wording import counted, one_line
from pytest_webagent.runner.registry import BENCHMARKS
from pytest_webagent.settings import FrontEnd

_CHOICES = ("benchmark", "agent", "model", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder. It is only read")
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        default="leaderboard",
        help="the answers as a leaderboard takes them (the default), or pytest-playwright tests",
    )
    parser.add_argument(
        "--out",
        "-o",
        type=Path,
        metavar="PATH",
        help="a file for answers (default: standard output), or a folder for tests",
    )
    for name in _CHOICES:
        kind = int if name == "seed" else str
        parser.add_argument(f"--{name}", type=kind, help="which one, if the run has several")


def run(arguments: argparse.Namespace) -> int:
    return _FORMATS[arguments.format](load_run(arguments.run), arguments)


def _playwright(stored: StoredRun, arguments: argparse.Namespace) -> int:
    """Write a test for each passed episode. The exit code is 1 if any of them can have none."""
    from pytest_webagent.results.export.playwright_suite import PlaywrightSuite

    if (out := arguments.out) is None or (out.exists() and not out.is_dir()):
        raise InputError("--format=playwright needs a folder for the tests: --out DIR")
    # In the order in which they ran, as one may rest on what another did to the site.
    records: Sequence[Record] = RunFolder(stored.path).records()
    for name in _CHOICES:
        records = _having(name, records, arguments)
    if not (passed := [record for record in records if record.outcome == "passed"]):
        raise InputError(f"{arguments.run} has no passed episode to make a test of")
    suite = PlaywrightSuite(out)
    for record in passed:
        suite.add(stored, record)
    for episode, obstacle in suite.refused.items():
        line = FrontEnd.PYTEST.spell(f"{episode} cannot be exported: {obstacle}")
        print(f"error: {one_line(line, 1000)}", file=sys.stderr)
    if not suite:
        raise InputError("no test was written")
    suite.write()
    print(f"{counted(len(suite), 'test')} written to {out}. With pytest-playwright, run:")
    for site in dict.fromkeys(suite.sites.values()):
        paths = [str(out / f"{file}.py") for file, its in suite.sites.items() if its == site]
        print(f"  pytest {shlex.join(paths)} --base-url=URL  # in place of {one_line(site)}")
    if suite.variables:
        print(f"They read these environment variables: {', '.join(sorted(suite.variables))}")
    if left_out := len(records) - len(passed):
        print(f"{counted(left_out, 'episode')} did not pass, and got no test.")
    return int(bool(suite.refused))


def _leaderboard(stored: StoredRun, arguments: argparse.Namespace) -> int:
    """Write a submission. The exit code is 1 if it lacks answers."""
    records = _chosen([record for record in stored if _columns(record)], arguments)
    key, answer = _columns(records[0])
    text = "".join(
        json.dumps({key: record.task.partition("/")[2], answer: record.answer or ""}) + "\n"
        for record in records
    )
    if arguments.out is None:
        sys.stdout.write(text)
    else:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(arguments.out, text)
        print(f"{counted(len(records), 'answer')} written to {arguments.out}")
    broken = sum(record.outcome in ("error", "skipped") for record in records)
    if broken:
        print(f"warning: {counted(broken, 'episode')} broke or did not run", file=sys.stderr)
    if not stored.complete:
        print("warning: the run was cut short. Finish it with --webagent-resume.", file=sys.stderr)
    if stale := stale_replays(records):
        print(f"warning: the run has {stale}, so it is {NOT_FRESH}", file=sys.stderr)
    return int(bool(broken or stale) or not stored.complete)


_FORMATS = {"leaderboard": _leaderboard, "playwright": _playwright}


def _columns(record: Record) -> tuple[str, ...]:
    return getattr(BENCHMARKS.installed(record.benchmark or ""), "submission", ())


def _chosen(records: Sequence[Record], arguments: argparse.Namespace) -> Sequence[Record]:
    """The records of the one benchmark, agent, model and seed that a submission is made from."""
    if not records:
        raise InputError(
            f"{arguments.run} has no episode of a benchmark that takes submissions. "
            "To make tests of its episodes, add --format=playwright."
        )
    for name in _CHOICES:
        records = _having(name, records, arguments)
        if len(found := {str(getattr(record, name)) for record in records}) > 1:
            offer = "; ".join(sorted(found))
            raise InputError(f"{arguments.run} has several {name}s. Choose with --{name}: {offer}")
    [(task, count)] = Counter(record.task for record in records).most_common(1)
    if count > 1:
        raise InputError(f"{arguments.run} answers {task!r} {count} times, and one answer is due")
    return records


def _having(name: str, records: Sequence[Record], arguments: argparse.Namespace) -> list[Record]:
    """The records that have the value which the option `name` asks for, if it is given."""
    wanted, found = getattr(arguments, name), {getattr(record, name) for record in records}
    if wanted is not None and wanted not in found:
        offer = "; ".join(sorted(map(str, found)))
        raise InputError(f"--{name}: {arguments.run} has no {wanted!r}, but only: {offer}")
    return [record for record in records if wanted in (None, getattr(record, name))]
