"""`webagent export`: a run's answers, in the format of their benchmark's leaderboard."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import load_run
from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import counted
from pytest_webagent.runner.registry import BENCHMARKS

_CHOICES = ("benchmark", "agent", "model", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder. It is only read")
    parser.add_argument("--out", "-o", type=Path, metavar="FILE", help="default: standard output")
    for name in _CHOICES:
        kind = int if name == "seed" else str
        parser.add_argument(f"--{name}", type=kind, help="which one, if the run has several")


def run(arguments: argparse.Namespace) -> int:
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
        write_atomically(arguments.out, text)
        print(f"{counted(len(records), 'answer')} written to {arguments.out}")
    broken = sum(record.outcome in ("error", "skipped") for record in records)
    if broken:
        print(f"warning: {counted(broken, 'episode')} broke or did not run", file=sys.stderr)
    if not stored.complete:
        print("warning: the run was cut short. Finish it with --webagent-resume.", file=sys.stderr)
    return int(bool(broken) or not stored.complete)


def _columns(record: Record) -> tuple[str, ...]:
    return getattr(BENCHMARKS.installed(record.benchmark or ""), "submission", ())


def _chosen(records: Sequence[Record], arguments: argparse.Namespace) -> Sequence[Record]:
    """The records of the one benchmark, agent, model and seed that a submission is made from."""
    if not records:
        raise InputError(f"{arguments.run} has no episode of a benchmark that takes submissions")
    for name in _CHOICES:
        wanted, found = getattr(arguments, name), {getattr(record, name) for record in records}
        offer = "; ".join(sorted(map(str, found)))
        if wanted is None and len(found) > 1:
            raise InputError(f"{arguments.run} has several {name}s. Choose with --{name}: {offer}")
        if wanted is not None and wanted not in found:
            raise InputError(f"--{name}: {arguments.run} has no {wanted!r}, but only: {offer}")
        records = [record for record in records if wanted in (None, getattr(record, name))]
    [(task, count)] = Counter(record.task for record in records).most_common(1)
    if count > 1:
        raise InputError(f"{arguments.run} answers {task!r} {count} times, and one answer is due")
    return records
