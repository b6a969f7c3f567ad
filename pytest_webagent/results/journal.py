"""The reproducibility journal: a CSV file with a row for each agent on each benchmark of a run."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path, PurePosixPath
from statistics import fmean, pstdev

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.folder import locked
from pytest_webagent.results.replays import KINDS, NOT_FRESH, replay_counts, stale_replays
from pytest_webagent.results.statistics import success_rate, with_partial_credit
from pytest_webagent.results.wording import counted, one_line

AGENTLAB_COLUMNS = (
    *("git_user", "agent_name", "benchmark", "benchmark_version", "date", "study_id"),
    *("avg_reward", "std_err", "n_err", "n_completed", "comment"),
    *("os", "python_version", "playwright_version"),
    *("agentlab_version", "agentlab_git_hash", "agentlab__local_modifications"),
    *("browsergym_version", "browsergym_git_hash", "browsergym__local_modifications"),
)
COLUMNS = (
    *AGENTLAB_COLUMNS,
    *("model", "cost", "browser_version", "success_rate", "success_low", "success_high"),
    *("webagent_version", "git_hash", "local_modifications", "command"),
    *(f"n_{kind}" for kind in KINDS),
)
_HEADER = re.compile(r"^(?!#).*\bagent[_ -]?name\b[\" ]*([,;\t|]).*?(?=\r?$)", re.I | re.MULTILINE)
_LONGEST_CELL = 30_000  # A spreadsheet takes 32,767 characters.


def objections(run: StoredRun, journal: Path) -> Iterator[str]:
    """The reasons why a run's score may not be reproducible, and so not fit for the journal."""
    if not run.complete:
        yield "it is incomplete"
    if (run.manifest.get("settings") or {}).get("shard"):
        yield "it is incomplete, as one shard of a run"
    if errors := sum(record.outcome == "error" for record in run):
        yield f"it has {counted(errors, 'error')}"
    if drifted := sum(record.drifted for record in run):
        yield f"it has {counted(drifted, 'drifted replay')}"
    if stale := stale_replays(run):
        yield f"it has {stale}, so it is {NOT_FRESH}"
    sessions = (run.manifest, *run.manifest.get("resumed", ()), *run.manifest.get("shards", ()))
    states = [each.get("git") or {} for each in sessions]
    if len({git.get("commit") for git in states}) > 1:
        yield "part of it was run at another commit"
    if any(git.get("dirty") and not git.get("modified") for git in states):
        yield "its checkout was dirty"
    # The last run's row, not yet committed, is no change to the code.
    modified = dict.fromkeys(name for git in states for name in git.get("modified") or ())
    if changed := [name for name in modified if PurePosixPath(name).name != journal.name]:
        more = ", ..." * (len(changed) > 3)
        yield f"its checkout was dirty, with uncommitted changes to {', '.join(changed[:3])}{more}"


def rows(run: StoredRun, *, user: str, notes: Sequence[str]) -> Iterator[dict[str, object]]:
    """The journal's rows for a run: one for each benchmark and each agent with its model."""
    manifest = run.manifest
    versions, git = manifest.get("versions") or {}, manifest.get("git") or {}
    remembers = bool((manifest.get("settings") or {}).get("memory"))
    for (benchmark, _), part in run.groups().items():
        if (rate := success_rate(part)) is None:
            continue
        scored, first = [record for record in part if record.counts], part.records[0]
        partial = with_partial_credit(scored)
        scores = [r.credit if partial else float(r.outcome == "passed") for r in scored]
        costs = [record.cost for record in part]
        remarks = [
            *notes,
            *["scripted solutions: no model's score"] * first.scripted,
            *["with memory of earlier episodes"] * (remembers and not first.scripted),
            *["replayed from cassettes"] * any(record.replayed_calls for record in part),
        ]
        yield {
            "git_user": user,
            "agent_name": first.agent,
            "benchmark": benchmark,
            "benchmark_version": versions.get(benchmark),
            "date": _date(manifest.get("started")),
            "study_id": run.path.resolve().name,
            "avg_reward": round(fmean(scores), 3),
            "std_err": round(pstdev(scores) / math.sqrt(len(scores)), 3),
            "n_err": sum(record.outcome == "error" for record in part),
            "n_completed": f"{len(scored)}/{len(part)}",
            "comment": "; ".join(remarks),
            "os": versions.get("os"),
            "python_version": versions.get("python"),
            "playwright_version": versions.get("playwright"),
            "agentlab_version": versions.get("agentlab"),
            "browsergym_version": versions.get("browsergym-core"),
            "model": first.model,
            "cost": None if None in costs else round(math.fsum(filter(None, costs)), 4),
            "browser_version": versions.get("browser"),
            "success_rate": round(rate.value, 3),
            "success_low": round(rate.low, 3),
            "success_high": round(rate.high, 3),
            "webagent_version": versions.get("pytest-webagent"),
            "git_hash": git.get("commit"),
            "local_modifications": "; ".join(git.get("modified") or ()),
            "command": run.command,
            **{f"n_{kind}": number for kind, number in replay_counts(part).items()},
        }


def append(path: Path, new: Sequence[Mapping[str, object]]) -> None:
    """Add rows to a journal, keeping its own rows, column order, separator and line ends."""
    with locked(path):
        write_atomically(path.resolve(), _with_rows(path, new))


def _with_rows(path: Path, new: Sequence[Mapping[str, object]]) -> str:
    """The journal's text with the new rows, and with any columns that its header lacks."""
    text = _read(path)
    if not text.strip("\ufeff \r\n"):
        text = ",".join(COLUMNS) + "\n"
    if (header := _HEADER.search(text)) is None:
        raise InputError(f"{path} is not a journal: it has no header with the column agent_name")
    separator, line_end = header[1], "\r\n" if text[header.end() :].startswith("\r") else "\n"
    [names] = csv.reader([header[0].lstrip("\ufeff")], delimiter=separator, skipinitialspace=True)
    known = {_letters(name): name for name in COLUMNS}
    names = [known.get(_letters(name), "") for name in names]
    added = [name for name in COLUMNS if name not in names]
    output = io.StringIO(newline="")
    output.write(separator.join([text[: header.end()], *added]))
    output.write(text[header.end() :].rstrip("\r\n") + line_end)
    writer = csv.writer(output, delimiter=separator, lineterminator=line_end)
    writer.writerows([_cell(row.get(name)) for name in (*names, *added)] for row in new)
    return output.getvalue()


def _read(path: Path) -> str:
    try:
        text = path.read_bytes().decode() if path.exists() else ""
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    if "\0" in text or re.search("\r(?!\n)", text.partition("\n")[0][:-1]):
        raise InputError(f"{path} has an unusual encoding or line ends. Save it as CSV in UTF-8.")
    return text


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _cell(value: object) -> object:
    """A value as a cell, with an apostrophe before text that a spreadsheet would run."""
    if not isinstance(value, str):
        return value
    line = one_line(value, _LONGEST_CELL)
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line


def _date(started: object) -> str:
    try:
        return f"{datetime.fromisoformat(str(started)):%Y-%m-%d_%H-%M-%S}"
    except ValueError:
        return ""
