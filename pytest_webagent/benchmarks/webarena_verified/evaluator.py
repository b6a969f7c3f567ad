"""The benchmark's own evaluator, from the `webarena-verified` package."""

import json
from importlib import metadata
from typing import Any

from pytest_webagent.benchmarks.datafile import Config
from pytest_webagent.benchmarks.grading.evidence import Evidence, NeedsLiveSite
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError

VERSION = "1.2.3"
_SHOWN = 300


def missing_requirement() -> str | None:
    """Say what to install unless the pinned evaluator is there. Another would score differently."""
    try:
        if metadata.version("webarena-verified") == VERSION:
            return None
    except metadata.PackageNotFoundError:
        pass
    return "its evaluator is needed. Run `pip install 'pytest-webagent[webarena-verified]'`."


def evaluate(evidence: Evidence) -> Verdict:
    """Grade an episode with the package's evaluator. Every check must pass."""
    if problem := missing_requirement():
        raise InputError(f"webarena-verified: {problem}")
    if evidence.har is None:
        raise NeedsLiveSite
    config = evidence.config
    corrected = {**config, "eval": [_corrected(check) for check in config["eval"]]}
    complaints = _complaints(corrected, evidence)
    try:
        published = not (complaints if corrected == config else _complaints(config, evidence))
    except EpisodeStop:  # The evaluator refuses the check as it is published, and scores it 0.
        published = False
    return Verdict(not complaints, "; ".join(complaints), float(published), published)


def _corrected(check: Config) -> Config:
    """Mend a check that no agent could pass, by writing it as those of like tasks are written.

    Such a check lacks a null `retrieved_data`, or expects a posted list of one item with no
    schema, which the evaluator takes for a list of too few alternatives.
    """
    expected = check.get("expected", {})
    if check["evaluator"] == "AgentResponseEvaluator":
        return {**check, "expected": {"retrieved_data": None, **expected}}
    posted = expected.get("post_data")
    if not isinstance(posted, dict) or check.get("post_data_schema"):
        return check
    fields, arrays = {}, {}
    for key, value in posted.items():
        if not (isinstance(value, list) and len(value) == 1):
            fields[key] = value
        elif key.startswith("$"):  # A path in a JSON body.
            fields[key], arrays[key] = value, {"type": "array", "items": {"type": "number"}}
        else:  # A form's field.
            fields[f"{key}[0]"] = str(value[0])
    schema = {"post_data_schema": {"type": "object", "properties": arrays}} if arrays else {}
    return {**check, **schema, "expected": {**expected, "post_data": fields}}


def _complaints(config: Config, evidence: Evidence) -> list[str]:
    """Run the evaluator, and describe each check that failed."""
    result = _run(config, evidence)
    # It reports a malformed answer as an error too, but only after it has read what is expected.
    broken = [r.error_msg for r in result.evaluators_results if r.error_msg and r.expected is None]
    if problem := result.error_msg or next(iter(broken), None):
        raise EpisodeStop(Ending.GRADER, problem[:_SHOWN])
    return [
        f"{each.evaluator_name}: {each.error_msg or _first_message(each)}"[:_SHOWN]
        for each in result.evaluators_results
        if each.score != 1
    ]


def _first_message(result: Any) -> str:
    messages = (text for each in result.assertions or () for text in each.assertion_msgs or ())
    return str(next(messages, "failed"))


def _run(config: Config, evidence: Evidence) -> Any:
    """Call the package's internal evaluator on one task. This is our only use of its internals."""
    # Its front door takes only a file of exactly 812 tasks, and reads all of them.
    from webarena_verified.api.internal.evaluator import WebArenaVerifiedEvaluator
    from webarena_verified.types.config import WebArenaVerifiedConfig
    from webarena_verified.types.eval import TaskEvalContext
    from webarena_verified.types.task import WebArenaSite, WebArenaVerifiedTask
    from webarena_verified.types.tracing import NetworkTrace

    known = {site.value for site in WebArenaSite}
    sites = {name: {"urls": [url]} for name, url in evidence.addresses.items() if name in known}
    try:
        settings = WebArenaVerifiedConfig(environments=sites)
        context = TaskEvalContext(
            task=WebArenaVerifiedTask.model_validate(config),
            agent_response_raw=evidence.stated,
            network_trace=NetworkTrace.from_content(
                json.loads(evidence.har or "")["log"]["entries"]
            ),
            config=settings,
        )
        return WebArenaVerifiedEvaluator(config=settings, reader=None).evaluate_task(
            context=context
        )
    except (ValueError, TypeError, KeyError) as error:
        cause = " ".join(str(error).split())[:_SHOWN]
        raise EpisodeStop(Ending.GRADER, f"the task or its HAR cannot be used: {cause}") from None
