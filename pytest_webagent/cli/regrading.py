"""Grade episodes again from their stored evidence, for `webagent rescore`."""

import argparse
import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.grading.evidence import EVIDENCE_FILE, Evidence, NeedsLiveSite
from pytest_webagent.benchmarks.grading.judge import NeedsJudge
from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.model import Usage
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import FAILED_BY_TEST, Identity, Record
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.registry import BENCHMARKS

_JUDGE_CASSETTE = "rescore.yaml"
_GRADED = (
    "outcome",
    "ending",
    "detail",
    "reason",
    "reward",
    "strict_passed",
    "upstream_passed",
    "partial_credit",
)
_AT_ONCE = 8
_LIVE = "Need the live site, and are unchanged"
_READ = "Need the live site for a new look at their pages, and were graded on what was read then"
_JUDGE = "Need --judge-model, and are unchanged"


class Grader:
    """Grades a run's episodes again from their evidence, and notes those that it cannot."""

    def __init__(self, folder: RunFolder, arguments: argparse.Namespace) -> None:
        self._folder, self._scoring = folder, arguments.scoring
        self._data: Path | None = arguments.data
        self._judge = (
            load_model(Spec.parse(arguments.judge_model)) if arguments.judge_model else None
        )
        if self._judge is not None:
            self._judge.check_credentials()
        self._spend = Spend(folder.path)
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self.notes: dict[str, list[str]] = defaultdict(list)
        changes = {
            "scoring": self._scoring,
            "judge_model": self._judge and self._judge.name,
            "data": arguments.data and str(arguments.data),
        }
        self.changes = {key: value for key, value in changes.items() if value}

    async def all(self, records: Sequence[Record]) -> list[Record]:
        try:
            self._configs = _configs(self._data, records) if self._data else {}
            return [self._ruled(each) for each in await asyncio.gather(*map(self._one, records))]
        finally:
            if self._judge is not None:
                self._judge.close()

    async def _one(self, record: Record) -> Record:
        """An episode's record as graded again, or the same record if its evidence is not enough."""
        folder = (self._folder.path / (record.trace or "")).resolve()
        source, name = _benchmark_of(record), record.task.partition("/")[2]
        inside = folder.is_relative_to(self._folder.path.resolve())
        if source is None or not inside or _failed_an_assert(record):
            return record
        task_type, evidence = source.task_type, Evidence.read(folder)
        configs = self._configs.get(source, {})
        if evidence is None and getattr(task_type, "graded_by_answer_alone", False):
            # Its answer was hidden.
            if record.outcome != "ungraded" or name not in configs:
                return record
            ending = str(record.ending)
            evidence = Evidence(configs[name], {}, ending, record.answer, record.url, record.detail)
        if evidence is None:
            if record.outcome != "skipped":
                self.notes[_LIVE].append(record.id)
            return record
        evidence.config = configs.get(str(evidence.config["task_id"]), evidence.config)
        async with self._turns:
            try:
                graded = await self._graded(record, task_type, evidence, folder)
            except (NeedsLiveSite, NeedsJudge) as need:
                self.notes[_JUDGE if isinstance(need, NeedsJudge) else _LIVE].append(record.id)
                return record
        if evidence.readings:
            self.notes[_READ].append(record.id)
        (folder / EVIDENCE_FILE).write_bytes(evidence.files()[EVIDENCE_FILE])
        return graded

    async def _graded(
        self, record: Record, task_type: Any, evidence: Evidence, folder: Path
    ) -> Record:
        """Score an episode's evidence, with the new judge if one is named."""
        call_log = judge = None
        if self._judge is not None:
            evidence.rulings = {}
            cassette = partial(Cassette, folder / _JUDGE_CASSETTE, "rewrite")
            call_log = CallLog(cassette, self._spend)
            judge = call_log.as_judge(self._judge, record.steps)
        episode = Episode(
            task=record.task,
            seed=record.seed,
            goal=record.goal,
            limits=Limits(scoring=self._scoring or record.limits.get("scoring", "strict")),
            steps=(),
            final=None,
            text="",
            answer=record.answer,
            ending=Ending(evidence.ending),
            detail=evidence.detail,
        )
        try:
            episode = replace(episode, verdict=await task_type.score(evidence, judge))
        except EpisodeStop as stop:
            if stop.fatal or isinstance(stop, NeedsJudge):
                raise
            episode = replace(episode, ending=stop.ending, detail=str(stop))
        if call_log is not None and call_log.cassette.live_calls:
            episode = call_log.settle(episode)
        cost = sum((call.usage for call in episode.calls), Usage(cost=record.judge_cost)).cost
        new = Record.of(Identity(case=record.case, task=record.task, agent=record.agent), episode)
        return replace(record, judge_cost=cost, **{name: getattr(new, name) for name in _GRADED})

    def _ruled(self, record: Record) -> Record:
        """The record under the chosen scoring rule.

        Every benchmark's records hold both verdicts.
        """
        if not self._scoring or not record.limits:
            return record
        record = replace(record, limits={**record.limits, "scoring": self._scoring})
        if record.outcome not in ("passed", "failed", "ungraded") or record.upstream_passed is None:
            return record
        verdicts = {"strict": record.strict_passed, "upstream": record.upstream_passed}
        if verdicts[self._scoring] is None:  # The task passes with no action.
            return replace(record, outcome="ungraded")
        passed = verdicts[self._scoring] and not _failed_an_assert(record)
        return replace(record, outcome="passed" if passed else "failed")


def _failed_an_assert(record: Record) -> bool:
    """Whether an assert of its test failed an episode, which no other grading can undo."""
    return record.outcome == "failed" and record.reason.startswith(FAILED_BY_TEST)


def _benchmark_of(record: Record) -> Any:
    """The class of a record's benchmark, or None unless it can grade from stored evidence."""
    source = BENCHMARKS.installed(record.benchmark or record.task.partition("/")[0])
    return source if hasattr(source, "task_type") else None


def _configs(data: Path, records: Sequence[Record]) -> dict[type, Mapping[str, Config]]:
    """The file's tasks, for each of the run's benchmarks whose format it has."""
    configs: dict[type, Mapping[str, Config]] = {}
    refusals = []
    for source in filter(None, dict.fromkeys(map(_benchmark_of, records))):
        try:
            configs[source] = source.read_configs(data)
        except InputError as refusal:
            refusals.append(refusal)
    if not configs:
        raise next(iter(refusals), InputError("--data: no benchmark of this run can be regraded"))
    return configs
