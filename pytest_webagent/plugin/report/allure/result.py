"""Make an Allure test result tell of one episode."""

import hashlib
import html
import re

from allure_commons.model2 import Label, Parameter, StatusDetails, TestResult
from allure_pytest.utils import ParsedPytestNodeId

from pytest_webagent.plugin.report.allure.steps import (
    clipped,
    closing_attachments,
    step_results,
    text_attachment,
)
from pytest_webagent.results.diagnosis import sure_diagnosis
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.totals import dollars

STATUSES = {"passed": "passed", "failed": "failed", "error": "broken", "skipped": "skipped"}
_OWN_PARAMETERS = ("webagent_task", "_webagent_agent", "_webagent_model")
_SUITES = ("parentSuite", "suite", "subSuite")


def fingerprint(record: Record) -> str:
    """A hash that tells this run of an episode from earlier ones in a results folder."""
    return _hash(f"{record.id} {record.outcome} {record.ending} {record.seconds}")[:12]


def describe(result: TestResult, record: Record, run: RunFolder, explanation: str = "") -> None:
    """Fill an Allure result with an episode. The user's own title, labels, links and steps stay."""
    _identify(result, record)
    _group(result, record)
    result.status = STATUSES.get(record.outcome, "unknown")
    result.statusDetails = None
    if record.outcome != "passed":
        result.statusDetails = StatusDetails(message=_message(record), trace=clipped(explanation))
    facts = [(name, clipped(text, 2000)) for name, text in _facts(record) if text]
    if result.description or result.descriptionHtml:
        result.attachments += text_attachment("episode", "\n".join(map(": ".join, facts)))
    else:
        rows = (f"<p><b>{name}:</b> {html.escape(text)}</p>" for name, text in facts)
        result.descriptionHtml = "".join(rows)
    stored = StoredEpisode(run, record)
    if stored.folder and stored.trace:
        result.steps += step_results(stored.trace, stored.folder, result.start)
        result.attachments += closing_attachments(stored.trace, stored.folder)


def entrant_name(record: Record) -> str:
    return record.entrant + " (scripted: no model's score)" * record.scripted


def _identify(result: TestResult, record: Record) -> None:
    """Name a result so that Allure 2 (by `historyId`) and 3 (by parameters) follow its history."""
    if not result.name or record.test.endswith(f"::{result.name}"):
        result.name = clipped(record.case.split("::", 1)[-1])
    elif number := re.search(r"#\d+$", record.case):
        result.name += f" {number[0]}"
    result.fullName = result.fullName or record.test
    result.historyId, result.testCaseId = _hash(record.id), _hash(record.case)
    own = {"episode": record.case, "agent": record.agent, "model": record.model}
    others = [each for each in result.parameters if each.name not in _OWN_PARAMETERS]
    for parameter in others:
        parameter.excluded = True  # Its repr may hold an address or a port. The case has its id.
    result.parameters = [Parameter(n, clipped(value)) for n, value in own.items() if value] + others


def _group(result: TestResult, record: Record) -> None:
    """Label a result, so that Allure groups it by benchmark and then by agent."""
    node = ParsedPytestNodeId(record.test)
    usual = (node.parent_package, node.module, " > ".join(node.class_names))
    defaults = set(zip(_SUITES, usual, strict=True))
    result.labels = [each for each in result.labels if (each.name, each.value) not in defaults]
    chosen = {label.name: label.value for label in result.labels}
    file = node.filepath if "::" in record.case else None
    ours = (record.benchmark or "tests", entrant_name(record), file)
    labels = {
        **{n: value for n, value in zip(_SUITES, ours, strict=True) if n not in chosen},
        "task": record.task,
        "ending": record.ending,
        "fingerprint": fingerprint(record),
        "replay": record.replay,
        "tag": "drifted" if record.drifted else None if record.replay == "exact" else record.replay,
    }
    result.labels += [Label(name, clipped(value)) for name, value in labels.items() if value]
    result.titlePath = [value for name in _SUITES if (value := chosen.get(name, labels.get(name)))]


def _message(record: Record) -> str:
    """A result's status message. The categories match on its start: a diagnosis, or the ending."""
    why = record.reason if record.outcome == "failed" and record.reason else record.detail
    if record.outcome == "ungraded":
        why = "the task has no check, its answer is hidden, or it passes with no action"
    if found := sure_diagnosis(record):
        return f"{found.title}: {clipped(why, 2000)}\n\n{found.advice}"
    return clipped(f"{record.ending or record.outcome}: {why}", 2000)


def _facts(record: Record) -> list[tuple[str, str]]:
    called = record.live_calls or record.replayed_calls
    usage = f"{record.input_tokens:,} tokens in, {record.output_tokens:,} out"
    return [
        ("Goal", record.goal),
        ("Answer", record.answer or ""),
        ("Ending", f"{record.ending}: {record.detail}" if record.ending else record.detail),
        ("Verdict", record.reason),
        ("Replay", record.replay or ""),
        ("Reward", "" if record.reward is None else f"{record.reward:g}"),
        ("Usage", f"{usage}, cost {dollars(record.cost)}" if called else ""),
        ("Trace", record.trace or ""),
    ]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
