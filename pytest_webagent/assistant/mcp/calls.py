"""Tie a job to a client's call: progress, approvals and cancellation.

Up to the protocol of 2025, a server asks its question in the middle of the call. Since that of
2026 it ends the call with the question, and the client calls again with the answer.
"""

import asyncio
import secrets
from typing import Any

from mcp.server.mcpserver import Context
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, ElicitResult, InputRequiredResult
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from pytest_webagent.assistant.mcp.jobs import Job, Jobs, Question, Work
from pytest_webagent.assistant.result import Result
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

Call = Context[Any, Any]
ANSWER_SECONDS = 600  # As long as the SDK accepts the state that an answer brings.
QUIET_SECONDS = 15.0
_KEY = "approve"
_FORM = {
    "type": "object",
    "properties": {_KEY: {"type": "boolean", "title": "Allow this action", "default": False}},
    "required": [_KEY],
}


class Calls:
    """Runs the job of each tool call, and passes its progress and questions on to the client."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._held: dict[str, tuple[Job, Question, asyncio.TimerHandle]] = {}
        """Jobs whose call has ended with a question, by the state that its answer will bring."""

    async def attend(self, call: Call, work: Work) -> list[Result] | InputRequiredResult:
        """Start or resume a call's job, and return its results or a question for the client."""
        if call.request_state is None:
            # Between two calls there is nothing to cancel, so a client that gives up says nothing.
            for state in list(self._held):
                self._give_up(state)
            job = self._jobs.start(work)
        else:
            job = self._resume(call.request_state, (call.input_responses or {}).get(_KEY))
        try:
            while (event := await _next_event(job)) is not None:
                if isinstance(event, str):
                    job.reported += 1
                    await call.report_progress(job.reported, message=event)
                elif not _has_forms(call):
                    event.settle(_unasked(event, "This client cannot ask for it"))
                elif call.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    return self._hold(job, event)
                else:
                    event.settle(await _ask_now(call, event))
        except BaseException:
            job.cancel()
            raise
        if job.task.cancelled():
            raise InputError("the goal was stopped, as the server is closing")
        return job.task.result()

    def _hold(self, job: Job, question: Question) -> InputRequiredResult:
        state = secrets.token_hex(16)
        timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._give_up, state)
        self._held[state] = job, question, timer
        form = ElicitRequestFormParams(message=str(question.request), requested_schema=_FORM)
        requests: dict[str, Any] = {_KEY: ElicitRequest(params=form)}
        return InputRequiredResult(input_requests=requests, request_state=state)

    def _resume(self, state: str, response: object) -> Job:
        if state not in self._held:
            raise InputError(
                "this approval is no longer awaited: it was answered already, or its goal was "
                f"stopped by a later call or after {ANSWER_SECONDS} s"
            )
        job, question, timer = self._held.pop(state)
        timer.cancel()
        question.settle(_is_yes(response))
        return job

    def _give_up(self, state: str) -> None:
        job, _, timer = self._held.pop(state)
        timer.cancel()
        job.cancel()


async def _next_event(job: Job) -> str | Question | None:
    """A job's next event, or after a quiet spell a note, as clients give up on a silent call."""
    try:
        async with asyncio.timeout(QUIET_SECONDS):
            return await job.events.get()
    except TimeoutError:
        return "Still at work"


def _has_forms(call: Call) -> bool:
    """Whether the client can show a form. One that names no mode is an old one, which can."""
    offer = call.client_capabilities.elicitation if call.client_capabilities else None
    return offer is not None and (offer.form is not None or offer.url is None)


async def _ask_now(call: Call, question: Question) -> bool | EpisodeStop:
    try:
        response = await call.session.elicit_form(str(question.request), _FORM, call.request_id)
    except (MCPError, ValidationError):
        return _unasked(question, "The client failed to ask for it")
    return _is_yes(response)


def _is_yes(response: object) -> bool:
    if not isinstance(response, ElicitResult) or response.action != "accept":
        return False
    return (response.content or {}).get(_KEY) is True


def _unasked(question: Question, why: str) -> EpisodeStop:
    flag = f"--approve={','.join(question.request.rules)}"
    message = f"{question.request} {why}. The person can allow it by giving the server {flag}"
    return EpisodeStop(Ending.NOT_APPROVED, message)
