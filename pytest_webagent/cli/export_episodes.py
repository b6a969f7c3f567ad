"""`webagent export` as chat lines or ATIF: the formats that are written one episode at a time."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.text import file_name
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.export.atif import trajectory_files
from pytest_webagent.results.export.chat import ChatExport
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.summary import tally
from pytest_webagent.results.wording import counted, one_line
from pytest_webagent.results.writer import derived_run

CHOICES = ("benchmark", "agent", "model", "seed")
OUTCOMES = ("passed", "failed", "ungraded", "error")
_DAMAGE = (LookupError, TypeError, AttributeError, ValueError, SyntaxError, RecursionError)
T = TypeVar("T")


def write_chat(arguments: argparse.Namespace) -> int:
    """Write a line for each model call. The exit code is 1 if an episode had to be left out."""
    episodes = _Episodes(arguments, default_outcomes=["passed"])
    export = ChatExport(
        episodes.run, arguments.asked_model, arguments.allow_inexact, arguments.join_text
    )
    calls = played = 0

    def lines() -> Iterator[bytes]:
        nonlocal calls, played
        for _, made in episodes.converted(export.lines):
            calls, played = calls + len(made), played + bool(made)
            yield from made
        if not calls:
            why = "" if episodes.refused else ", as no agent of the chosen episodes asked a model"
            raise InputError(f"nothing was written{why}")

    if (out := arguments.out) is None:
        sys.stdout.buffer.writelines(lines())
    else:
        write_atomically(_free_file(out, force=arguments.force), lines())
    written = f"{counted(calls, 'call')} of {counted(played, 'episode')} written"
    _tell(f"{written} to {out}" if out else written)
    if silent := episodes.count - played:
        _tell(f"{counted(silent, 'episode')} had no model call of the agent's")
    if export.other_models:
        _tell(f"left out, as calls to other models: {tally(export.other_models.elements())}")
    if export.inexact:
        _tell(f"warning: {counted(export.inexact, 'call')} may not be what the model saw")
    return int(bool(episodes.refused))


def write_atif(arguments: argparse.Namespace) -> int:
    """Write a folder for each episode. The exit code is 1 if an episode had to be left out."""
    if arguments.out is None:
        raise InputError("--format=atif needs a new folder for the trajectories: --out DIR")
    episodes = _Episodes(arguments, default_outcomes=OUTCOMES)
    with derived_run(arguments.out, [episodes.run.path], "the run") as draft:
        for record, files in episodes.converted(lambda each: trajectory_files(episodes.run, each)):
            for name, content in files.items():
                path = draft.path / file_name(record.id) / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
        if not episodes.count:
            raise InputError("nothing was written")
    _tell(f"{counted(episodes.count, 'episode')} written to {arguments.out}")
    return int(bool(episodes.refused))


def check_choice(name: str, found: set[object], arguments: argparse.Namespace) -> None:
    """Refuse the option `name` if it asks for a value that is not among those `found`."""
    if (wanted := getattr(arguments, name)) is not None and wanted not in found:
        offer = "; ".join(sorted(map(str, found)))
        raise InputError(f"--{name}: {arguments.run} has no {wanted!r}, but only: {offer}")


class _Episodes:
    """The episodes that the options choose, read from the run's log one at a time."""

    def __init__(self, arguments: argparse.Namespace, default_outcomes: Sequence[str]) -> None:
        self._arguments, self._folder = arguments, RunFolder(arguments.run)
        self.run = StoredRun(arguments.run, self._folder.read_manifest(), ())
        outcomes = arguments.outcome or default_outcomes
        self._outcomes = OUTCOMES if "all" in outcomes else outcomes
        self.count = 0
        """How many episodes have been converted."""
        self.refused: Counter[str] = Counter()
        """How many have not, by the reason."""

    def converted(self, convert: Callable[[Record], T]) -> Iterator[tuple[Record, T]]:
        """Each episode with what `convert` makes of it. At the end, the refusals are printed."""
        examples: dict[str, str] = {}
        for record in self._chosen():
            try:
                result = convert(record)
            except (InputError, *_DAMAGE) as error:
                reason = (
                    str(error)
                    if isinstance(error, InputError)
                    else "a file of it has an unknown form"
                )
                self.refused[reason] += 1
                examples.setdefault(reason, record.id)
            else:
                self.count += 1
                yield record, result
        for reason, count in self.refused.most_common():
            more = f" and {count - 1} more" * (count > 1)
            _tell(f"error: {examples[reason]}{more} cannot be exported: {reason}")
        if not self.run.complete:
            _tell("warning: the run was cut short, or is still going")

    def _chosen(self) -> Iterator[Record]:
        found: dict[str, set[object]] = {name: set() for name in CHOICES}
        last = {}
        for number, record in enumerate(self._folder.attempts()):
            last[record.id] = number
            for name in CHOICES:
                found[name].add(getattr(record, name))
        for name in CHOICES:
            check_choice(name, found[name], self._arguments)
        wanted = {name: getattr(self._arguments, name) for name in CHOICES}
        others, any_chosen = Counter[str](), False
        for number, record in enumerate(self._folder.attempts()):
            fits = all(value in (None, getattr(record, name)) for name, value in wanted.items())
            if not fits or last.get(record.id) != number:
                continue
            if record.outcome in self._outcomes and record.trace:
                any_chosen = True
                yield record
            else:
                others[record.outcome if record.trace else "not played"] += 1
        left_out = f"left out: {tally(others.elements())}"
        if not any_chosen:
            more = f" ({left_out}). Choose others with --outcome" if others else ""
            raise InputError(f"{self.run.path} has no episode to export{more}")
        if others:
            _tell(f"episodes {left_out}")


def _free_file(out: Path, *, force: bool) -> Path:
    """The real path of the file to write, in a folder that exists."""
    real = out.resolve()
    if out.exists() and not out.is_file():
        raise InputError(f"--out: {out} is not a file. For standard output, leave --out out.")
    if real.exists() and not force:
        raise InputError(f"--out: {out} is there already. Name another file, or add --force.")
    real.parent.mkdir(parents=True, exist_ok=True)
    return real


def _tell(line: str) -> None:
    """Print to standard error, as standard output may be the export itself."""
    print(one_line(line, 1000), file=sys.stderr)
