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
    complaints = published = _complaints(evidence.config, evidence)
    if (corrected := _corrected(evidence.config)) != evidence.config:
        complaints = _complaints(corrected, evidence)
    return Verdict(not complaints, "; ".join(complaints), float(not published), not published)


def _corrected(config: Config) -> Config:
    """Add a null `retrieved_data` to each check that lacks it, which no answer could pass."""
    checks = [
        {**each, "expected": {"retrieved_data": None, **each["expected"]}}
        if each["evaluator"] == "AgentResponseEvaluator"
        else each
        for each in config["eval"]
    ]
    return {**config, "eval": checks}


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
