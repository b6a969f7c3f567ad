"""The plugin's lines in the terminal: before the run, as it goes and at its end."""

import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from pytest_webagent.cassettes import unused_in
from pytest_webagent.cassettes.file import read_header
from pytest_webagent.core.errors import InputError
from pytest_webagent.plugin.collect.matrix import Matrix
from pytest_webagent.plugin.collect.overrides import out_of_reach
from pytest_webagent.plugin.collect.scope import episode_named
from pytest_webagent.plugin.options import runs_nothing
from pytest_webagent.plugin.report.collector import ResultCollector
from pytest_webagent.plugin.xdist.processes import STOPPED
from pytest_webagent.results.diagnosis import REPLAY_ERRORS, diagnoses
from pytest_webagent.results.failures import failure_lines
from pytest_webagent.results.record import Record
from pytest_webagent.results.resume import RunHistory
from pytest_webagent.results.scope import Absence
from pytest_webagent.results.spend import Spend
from pytest_webagent.results.summary import NO_MODEL, scores, tally
from pytest_webagent.results.wording import counted
from pytest_webagent.runner.cassette_folder import CassetteFolder, cassette_of

_MOST_LISTED = 10
_MOST_GROUPS = 3


@dataclass(eq=False)
class TerminalSummary:
    """A pytest plugin that prints the run's header, its progress and its scores."""

    config: pytest.Config
    matrix: Matrix
    collector: ResultCollector
    spend: Spend
    history: RunHistory | None

    def pytest_report_header(self) -> list[str]:
        if not (selections := self.matrix.selections):
            return []
        lines = [", ".join(f"{each.benchmark.name} ({len(each.cases)})" for each in selections)]
        for pair in self.matrix.pairs_for(None):
            note = f": {NO_MODEL}" if pair.agent.scripted else ""
            model = f" + {pair.model.name}" if pair.model else ""
            lines.append(f"agent {pair.agent.name}{model}{note}")
        return [f"webagent: {line}" for line in lines]

    def pytest_runtest_logfinish(self) -> None:
        terminal = self.config.pluginmanager.get_plugin("terminalreporter")
        records, progress = self.collector.records, self.collector.progress
        if terminal and records and (now := time.monotonic()) >= progress.due:
            total, unpriced = self.spend.read()
            if line := progress.line(records.values(), None if unpriced else total, now):
                terminal.ensure_newline()
                in_a_line = self.config.get_terminal_writer().width_of_current_line
                terminal.write_line(f"\n{line}" if in_a_line else line)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        collector, stop_reason = self.collector, self.collector.stop_reason
        if (collector.records and not runs_nothing(self.config)) or stop_reason:
            terminalreporter.write_sep("=", "webagent")
            for line in self._lines():
                terminalreporter.write_line(line)
        errors = any(
            record.outcome == "error" and record.ending not in REPLAY_ERRORS
            for record in collector.records.values()
        )
        if collector.writer.is_open and (errors or not collector.complete):
            flags = shlex.join(collector.resume_flags)
            terminalreporter.write_line(f"To run what is missing or errored, add: {flags}")
        if stop_reason:
            terminalreporter.write_line(f"{STOPPED}: {stop_reason}", red=True, bold=True)

    def _lines(self) -> Iterator[str]:
        collector = self.collector
        yield from scores(collector.records.values())
        most = None if self.config.get_verbosity() > 0 else _MOST_GROUPS
        stop_reason = collector.stop_reason  # It has a line of its own.
        yield from failure_lines(
            (each for each in collector.records.values() if each.detail != stop_reason), most
        )
        if not self.matrix.settings.gated:  # The gate's verdict has them.
            yield from diagnoses(collector.records.values())
        if retried := collector.retried:
            ids = {record.id for record in retried}
            recovered = sum(collector.records[key].outcome != "error" for key in ids)
            limit = counted(self.matrix.settings.retries, "time")
            yield (
                f"{counted(len(ids), 'episode')} retried, up to {limit} each, after errors "
                f"({tally(str(record.ending) for record in retried)}): {recovered} recovered"
            )
        if self.history is not None:
            yield f"Resumed: {counted(len(collector.kept), 'test')} had finished before"
        if collector.rerun:
            count = counted(len(collector.rerun), "finished test")
            yield f"Run again, as a definition or a site's state had changed: {count}"
        if retried or self.history:
            spent, unpriced = self.spend.read()
            if spent:
                yield f"Paid in all, over every attempt: {'at least ' * unpriced}${spent:.4f}"
        count = counted(len(collector.records), "episode")
        yield f"{count} in {collector.seconds:.1f} s. Run folder: {collector.writer.folder.path}"
        yield from self._unused_cassettes()
        if self.matrix.selections:
            yield from (f"warning: {line}" for line in out_of_reach(self.config))

    def _unused_cassettes(self) -> Iterator[str]:
        """Lines that list the cassettes whose test or task is gone."""
        cassettes = CassetteFolder.of(self.matrix.settings, self.config.rootpath)
        if cassettes is None or not self.collector.complete:
            return
        folder, used, absence = cassettes.folder, defaultdict(list), self.collector.absences()
        for record in self.collector.records.values():
            used[record.agent, record.model].append(cassette_of(record, folder))
        unread = (path for pair, paths in used.items() for path in unused_in(folder, *pair, paths))
        if unused := [path for path in unread if self._is_unused(path, absence)]:
            yield f"{counted(len(unused), 'unused cassette')}:"
            verbose = self.config.get_verbosity() > 0
            yield from (f"  {path}" for path in (unused if verbose else unused[:_MOST_LISTED]))
            if len(unused) > _MOST_LISTED and not verbose:
                yield "  ... (-v lists them all)"

    def _is_unused(self, cassette: Path, absence: Callable[[Record], Absence]) -> bool:
        """Whether a cassette that this run did not read is of no use to other selections."""
        try:
            header = read_header(cassette)
        except InputError:
            return False
        case, agent, model = (
            str(header.get("episode")),
            str(header.get("agent")),
            header.get("model"),
        )
        episode = episode_named(case, agent, model, self.config)
        if episode.id in self.collector.records:  # It is a copy under another name.
            return True
        if "::" in case and case.partition("[")[0] in self.collector.scope.choices:
            return False  # A marked test may use it with other tasks or seeds.
        return absence(episode) == "gone"
