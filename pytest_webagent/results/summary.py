"""A run's scores as lines for the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import NOT_FRESH, replay_line, stale_replays
from pytest_webagent.results.statistics import completion_rate, mean_reward, success_rate
from pytest_webagent.results.wording import dollars

NO_MODEL = "scripted solutions that check the set-up; this is no model's score"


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
                name += f" ({NOT_FRESH})" if stale_replays(played[entrant]) else ""
                yield f"  {place}. {name}: {rates[entrant]}"


def _figures(records: Sequence[Record]) -> Iterator[tuple[str, str]]:
    """The label and text of each line about one agent and model."""
    errors = [record for record in records if record.outcome == "error"]
    left_out = tally(record.outcome for record in records if not record.counts)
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
    if endings := tally(r.ending for r in records if r.ending and r.outcome != "error"):
        yield "endings", endings
    yield "errors", f"{len(errors)} ({tally(str(r.ending) for r in errors)})" if errors else "0"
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
    if replays := replay_line(records):
        yield "replays", replays
    if drifted := sum(record.drifted for record in records):
        yield "drifted", f"{drifted}: their replies were recorded for other prompts"


def tally(names: Iterable[str]) -> str:
    """How often each name occurs, the commonest first, as in `done 3, loop 1`."""
    counts = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))
    return ", ".join(f"{name} {count}" for name, count in counts)


def _dollars(costs: Iterable[float | None]) -> str:
    listed = list(costs)
    return dollars(None if None in listed else sum(filter(None, listed)))
