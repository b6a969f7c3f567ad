"""The plugin's lines in the terminal, before and after the run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.entrants import Cassettes
from pytest_webagent.plugin.overrides import out_of_reach
from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Absence
from pytest_webagent.results.statistics import completion_rate, mean_reward, success_rate
from pytest_webagent.results.wording import counted

if TYPE_CHECKING:
    from pytest_webagent.plugin.controller import Controller
    from pytest_webagent.plugin.run import Run

NO_MODEL = "scripted solutions that check the set-up; this is no model's score"
_MOST_LISTED = 10


def header(run: "Run") -> list[str]:
    if not run.selections:
        return []
    tasks = ", ".join(f"{s.benchmark.name} ({len(s.cases)})" for s in run.selections)
    lines = [f"webagent: {tasks}"]
    for entrant in run.entrants_for(None):
        note = f": {NO_MODEL}" if entrant.agent.scripted else ""
        model = f" + {entrant.model.name}" if entrant.model else ""
        lines.append(f"webagent: agent {entrant.agent.name}{model}{note}")
    return lines


def lines(run: "Run", controller: "Controller") -> Iterator[str]:
    yield from scores(controller.records.values())
    if retried := controller.retried:
        ids = {record.id for record in retried}
        recovered = sum(controller.records[key].outcome != "error" for key in ids)
        limit, causes = (
            counted(run.settings.retries, "time"),
            _tally(str(r.ending) for r in retried),
        )
        yield (
            f"{counted(len(ids), 'episode')} retried, up to {limit} each, after errors ({causes}): "
            f"{recovered} recovered"
        )
    if run.history is not None:
        yield f"Resumed: {counted(len(controller.kept), 'test')} had finished before"
    if controller.rerun:
        count = counted(len(controller.rerun), "finished test")
        yield f"Run again, as a definition or a site's state had changed: {count}"
    if (retried or run.history) and (spent := run.spend.total):
        _, unpriced = run.spend.read()
        yield f"Paid in all, over every attempt: {'at least ' * unpriced}${spent:.4f}"
    count, seconds = counted(len(controller.records), "episode"), controller.seconds
    yield f"{count} in {seconds:.1f} s. Run folder: {run.folder.path}"
    yield from _unused_cassettes(run, controller)
    if run.selections:
        yield from (f"warning: {line}" for line in out_of_reach(run.config))


def scores(records: Iterable[Record]) -> Iterator[str]:
    """A block for each benchmark and agent, the best agent first, and their ranking."""
    groups: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        groups[record.benchmark or "tests"][record.entrant].append(record)
    for benchmark, played in sorted(groups.items()):
        rates = {entrant: success_rate(own) for entrant, own in played.items()}
        values = {entrant: rate.value for entrant, rate in rates.items() if rate}
        ranked = sorted(played, key=lambda entrant: (-values.get(entrant, -1), entrant))
        for entrant in ranked:
            own = played[entrant]
            yield f"{benchmark}, {entrant}" + (f": {NO_MODEL}" if own[0].scripted else "")
            yield from (f"  {name:<9}{text}" for name, text in _figures(own))
        if len(values) > 1:
            cases = {frozenset(r.case for r in played[entrant] if r.counts) for entrant in values}
            caveat = ": these scores are not of the same episodes" if len(cases) > 1 else ""
            yield f"{benchmark}, ranking{caveat}"
            for entrant in ranked[: len(values)]:
                place = 1 + sum(other > values[entrant] for other in values.values())
                name = entrant + (" (scripted)" if played[entrant][0].scripted else "")
                yield f"  {place}. {name}: {rates[entrant]}"


def _figures(records: Sequence[Record]) -> Iterator[tuple[str, str]]:
    errors = [record for record in records if record.outcome == "error"]
    left_out = _tally(record.outcome for record in records if not record.counts)
    rate = success_rate(records)
    yield (
        "success",
        f"{rate or 'nothing was graded'}" + (f"; left out: {left_out}" if left_out else ""),
    )
    if blocked := sum(record.blocked for record in records):
        yield "blocked", f"{blocked} skipped for a failed requirement, and counted as missed"
    if (mean := mean_reward(records)) is not None:
        yield "reward", f"mean {mean:.1%}, with partial credit"
    if (completion := completion_rate(records)) is not None:
        yield "nodes", f"completion rate {completion:.1%}"
    graded = [record for record in records if record.counts]
    if any(r.upstream_passed not in (None, r.strict_passed) for r in graded):
        strict, upstream = (
            sum(bool(verdict) for verdict in column)
            for column in zip(*((r.strict_passed, r.upstream_passed) for r in graded), strict=True)
        )
        yield "rules", f"{strict} pass by the strict rule, {upstream} by upstream's"
    if endings := _tally(r.ending for r in records if r.ending and r.outcome != "error"):
        yield "endings", endings
    yield "errors", f"{len(errors)} ({_tally(str(r.ending) for r in errors)})" if errors else "0"
    if ran := [record for record in records if record.trace]:
        steps, seconds = sum(r.steps for r in ran), sum(r.seconds for r in ran)
        yield "time", f"{seconds / len(ran):.2f} s and {steps / len(ran):.1f} steps per episode"
    live, replayed = sum(r.live_calls for r in records), sum(r.replayed_calls for r in records)
    if live or replayed:
        read, written = sum(r.input_tokens for r in records), sum(r.output_tokens for r in records)
        cached = sum(record.cached_tokens for record in records)
        yield "calls", f"{live} live, {replayed} replayed"
        yield "tokens", f"{read:,} in ({cached:,} cached), {written:,} out"
        judged = any(record.judge_cost != 0 for record in records)
        judge = f", judge {_dollars(r.judge_cost for r in records)}" if judged else ""
        paid = "" if live else " (when recorded; this run paid nothing)"
        yield "cost", f"{_dollars(r.cost for r in records)}{judge}{paid}"
    if drifted := sum(record.drifted for record in records):
        yield "drifted", f"{drifted}: their replies were recorded for other prompts"


def _tally(names: Iterable[str]) -> str:
    counts = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{name} {count}" for name, count in counts)


def _dollars(costs: Iterable[float | None]) -> str:
    listed = list(costs)
    return "unknown" if None in listed else f"${sum(filter(None, listed)):.4f}"


def _unused_cassettes(run: "Run", controller: "Controller") -> Iterator[str]:
    cassettes = Cassettes.of(run.settings, run.config.rootpath)
    if cassettes is None or not controller.complete:
        return
    from pytest_webagent.cassettes import cassette_path, unused_in

    used = defaultdict(list)
    for r in controller.records.values():
        used[r.agent, r.model].append(cassette_path(cassettes.folder, r.agent, r.model, r.case))
    unused = [p for pair, paths in used.items() for p in unused_in(cassettes.folder, *pair, paths)]
    absence = controller.absences()
    unused = [path for path in unused if _is_unused(path, controller, absence)]
    if unused:
        yield f"{counted(len(unused), 'unused cassette')}:"
        verbose = run.config.get_verbosity() > 0
        yield from (f"  {path}" for path in (unused if verbose else unused[:_MOST_LISTED]))
        if len(unused) > _MOST_LISTED and not verbose:
            yield "  ... (-v lists them all)"


def _is_unused(
    cassette: Path, controller: "Controller", absence: Callable[[Record], Absence]
) -> bool:
    """Whether a cassette that this run did not read is of no use to another selection either."""
    from pytest_webagent.cassettes.file import read_header

    try:
        header = read_header(cassette)
    except InputError:
        return False
    case, agent = str(header.get("episode")), str(header.get("agent"))
    episode = Record(case=case, task=case, agent=agent, model=header.get("model"), outcome="passed")
    if episode.id in controller.records:  # It is a copy under another name.
        return True
    if "::" not in case:
        task = re.sub(r"-seed\d+(\.\d+)?$", "", case)
        episode = replace(episode, task=task, benchmark=case.partition("/")[0])
    elif case.partition("[")[0] in controller.scope.choices:
        return False  # A marked test may use it with other tasks or seeds.
    return absence(episode) == "gone"
