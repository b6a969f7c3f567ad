"""`webagent export`: a run's answers for a leaderboard, or its episodes in another format."""

import argparse
import json
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_webagent.cli.export_episodes import (
    CHOICES,
    OUTCOMES,
    check_choice,
    write_atif,
    write_chat,
)
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import user_path
from pytest_webagent.results.analysis import load_run
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import NOT_FRESH, stale_replays
from pytest_webagent.results.wording import counted, one_line
from pytest_webagent.runner.registry import BENCHMARKS
from pytest_webagent.settings import FrontEnd

_FORMATS_OF_OPTION = {
    "outcome": ("chat", "atif"),
    **dict.fromkeys(("asked_model", "allow_inexact", "join_text", "force"), ("chat",)),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder. It is only read")
    parser.add_argument(
        "--format",
        choices=_FORMATS,
        default="leaderboard",
        type=str.lower,
        help="the answers as a leaderboard takes them (the default), pytest-playwright tests, "
        "the model's messages as JSON Lines for fine-tuning, or ATIF trajectories",
    )
    parser.add_argument(
        "--out",
        "-o",
        type=Path,
        metavar="PATH",
        help="a file for answers or chat (default: standard output), or a folder for the others",
    )
    for name in CHOICES:
        kind = int if name == "seed" else str
        parser.add_argument(f"--{name}", type=kind, help="which one, if the run has several")
    parser.add_argument(
        "--outcome",
        action="append",
        choices=(*OUTCOMES, "all"),
        type=str.lower,
        help="the episodes to take; may be repeated (default: passed for chat, all for atif)",
    )
    chat = parser.add_argument_group("with --format=chat")
    chat.add_argument(
        "--asked-model",
        metavar="NAME",
        help="the model whose calls to take, as requests name it (default: the episode's model)",
    )
    for flag, text in {
        "--allow-inexact": "also take replayed calls that may not be what the model saw",
        "--join-text": "join a message's several texts into one string, with blank lines between",
        "--force": "replace the file if it is there",
    }.items():
        chat.add_argument(flag, action="store_true", help=text)


def run(arguments: argparse.Namespace) -> int:
    for name, formats in _FORMATS_OF_OPTION.items():
        if getattr(arguments, name) and arguments.format not in formats:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} goes only with --format={' or '.join(formats)}")
    arguments.run = user_path(arguments.run)
    arguments.out = arguments.out and user_path(arguments.out)
    return _FORMATS[arguments.format](arguments)


def _playwright(arguments: argparse.Namespace) -> int:
    """Write a test for each passed episode. The exit code is 1 if any of them can have none."""
    from pytest_webagent.results.export.playwright_suite import PlaywrightSuite

    stored = load_run(arguments.run)
    if (out := arguments.out) is None or (out.exists() and not out.is_dir()):
        raise InputError("--format=playwright needs a folder for the tests: --out DIR")
    # In the order in which they ran, as one may rest on what another did to the site.
    records: Sequence[Record] = RunFolder(stored.path).records()
    for name in CHOICES:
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


def _leaderboard(arguments: argparse.Namespace) -> int:
    """Write a submission. The exit code is 1 if it lacks answers."""
    stored = load_run(arguments.run)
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
        replaced = ", in place of what it held" * arguments.out.exists()
        write_atomically(arguments.out, text)
        print(f"{counted(len(records), 'answer')} written to {arguments.out}{replaced}")
    broken = sum(record.outcome in ("error", "skipped") for record in records)
    if broken:
        print(f"warning: {counted(broken, 'episode')} broke or did not run", file=sys.stderr)
    if not stored.complete:
        print("warning: the run was cut short. Finish it with --webagent-resume.", file=sys.stderr)
    if stale := stale_replays(records):
        print(f"warning: the run has {stale}, so it is {NOT_FRESH}", file=sys.stderr)
    return int(bool(broken or stale) or not stored.complete)


_FORMATS = {
    "leaderboard": _leaderboard,
    "playwright": _playwright,
    "chat": write_chat,
    "atif": write_atif,
}


def _columns(record: Record) -> tuple[str, ...]:
    return getattr(BENCHMARKS.installed(record.benchmark or ""), "submission", ())


def _chosen(records: Sequence[Record], arguments: argparse.Namespace) -> Sequence[Record]:
    """The records of the one benchmark, agent, model and seed that a submission is made from."""
    if not records:
        raise InputError(
            f"{arguments.run} has no episode of a benchmark that takes submissions. "
            "To make tests of its episodes, add --format=playwright. For data, use chat or atif."
        )
    for name in CHOICES:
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
    check_choice(name, {getattr(record, name) for record in records}, arguments)
    wanted = getattr(arguments, name)
    return [record for record in records if wanted in (None, getattr(record, name))]
