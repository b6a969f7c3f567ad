"""What a provider's error means, and how to ask again."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from pytest_webagent.core.model import Message
from pytest_webagent.models.apis.call import Call
from pytest_webagent.models.prompt import parts_of
from pytest_webagent.redaction.prose import without_api_keys

Kind = Literal["transient", "denied", "quota", "no_model", "filtered", "overflow", "rejected"]

_QUOTA = (
    r"insufficient_quota|exceeded_current_quota|credit.balance|insufficient (balance|credits)"
    r"|spend.limit|usage_limit_exceeded|api usage limits|billing_(error|hard_limit|not_active)"
    r"|budget has been exceeded"
)
_NO_MODEL = (
    r"model_not_found|deploymentnotfound|not a valid model|invalid model|unknown model"
    r"|model identifier is invalid|model .{0,120}(does not exist|not found)"
    r"|on-demand throughput isn.t supported"
)
_FILTERED = r"content_filter|content.(management.)?policy|flagged|considered high risk"
_OVERFLOW = (
    r"context.(length|window|size|limit)|(prompt|input) is too long|maximum model length"
    r"|exceeded model token limit|input tokens exceed|`inputs` (tokens \+|must have less)"
    r"|input token count .{0,30}exceeds|request_too_large|string_above_max_length.*content"
)
_NO_IMAGES = (
    r"(not support|n.t support|no endpoints found that support) (image|vision|multimodal)"
    r"|image(_url| input)s? (is|are) (only|not) supported|not a multimodal model"
    r"|unknown variant .image_url"
)
_NO_TOOLS = r"enable-auto-tool-choice|not support tools|support tool use|requires --jinja"
_NOT_STARTED_FOR = r"^(image input is not supported|tool\w+ param requires --jinja)"
"""What llama.cpp's server says, with a 500, of a feature that it was started without."""
_UNKNOWN_FIELD = r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted|instead"
_STALE_THINKING = (
    r"signature|reasoning_(content|details)|encrypted.content|type 'reasoning'"
    r"|bound to a different conversation"
)
_NEEDS_RESPONSES = r"(use|only supported in) /?v1/responses"
_TOKEN_LIMIT = r"max_(completion_|output_)?tokens"
_BAD_FORM = (
    r"(unsupported|unknown).(parameter|value)|unrecognized request argument"
    r"|extra inputs are not permitted|invalid schema for|tools\W+\d+.*input_schema"
)
_SETTINGS = {
    "tool_choice": r"tool.choice",
    "top_p": r"top.p\b",
    "temperature": "temperature",
    "max_tokens": _TOKEN_LIMIT,
    "reasoning": r"reasoning|thinking|effort",
}
"""The words by which a provider's error refers to each setting."""
_LONGEST_READ = 4000
_LONGEST_SHOWN = 500


class ProviderError(Exception):
    """A model request that got no reply. `status` is None when it got no response at all."""

    def __init__(self, status: int | None, text: str, retry_after: float | None = None) -> None:
        super().__init__(status)  # The text may hold a key.
        self.status = status
        self.text = text[:_LONGEST_READ]
        self.retry_after = retry_after

    def says(self, pattern: str) -> bool:
        """Whether the provider's message matches a pattern."""
        return re.search(pattern, self.text, re.IGNORECASE | re.DOTALL) is not None

    @property
    def kind(self) -> Kind:
        """The class of failure, which decides whether to retry, change the request or give up."""
        # A cassette stores no 429 or 5xx, so whatever these say, the next request is the same.
        if self.status == 402 or self.says(_QUOTA):
            return "quota"
        if self.status == 500 and self.says(_NOT_STARTED_FOR):
            return "rejected"
        if self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500:
            return "transient"
        if self.status != 401 and self.says(_FILTERED):
            return "filtered"
        if self.status in (401, 403):
            return "denied"
        if self.status == 413 or self.says(_OVERFLOW):
            return "overflow"
        return "no_model" if self.status == 404 or self.says(_NO_MODEL) else "rejected"

    @property
    def refuses_form(self) -> bool:
        """Whether the fault is in a request's fields, and so would recur on any page."""
        return self.kind == "rejected" and self.says(_BAD_FORM)

    @property
    def refuses_chat(self) -> bool:
        return self.kind in ("rejected", "no_model") and self.says(_NEEDS_RESPONSES)

    def refused_setting(self, given: Mapping[str, str]) -> str | None:
        """The one of the given settings that the provider has refused, as `name=value`."""
        named = (name for name, words in _SETTINGS.items() if name in given and self.says(words))
        name = next(named, None) if self.kind == "rejected" else None
        return name and f"{name}={given[name]}"

    @property
    def refuses_tools(self) -> bool:
        return self.kind in ("rejected", "no_model") and self.says(_NO_TOOLS)

    @property
    def refuses_images(self) -> bool:
        return self.kind in ("rejected", "no_model") and self.says(_NO_IMAGES)


def fault_of(status: int, headers: Mapping[str, str], content: bytes) -> ProviderError:
    """The fault that a provider's error response describes."""
    text = content.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        text = _summary(json.loads(text)) or text
    return ProviderError(status, text, _retry_after(headers))


def fault_inside(reply: Mapping[str, Any]) -> ProviderError | None:
    """The fault in a 200 response, if any. OpenRouter sends 200 before its upstream answers."""
    choices = reply.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    error = reply.get("error") or (first.get("error") if isinstance(first, dict) else None)
    if not error:
        return None
    code = error.get("code") if isinstance(error, dict) else None
    fault = ProviderError(code if isinstance(code, int) and code >= 400 else 400, _summary(error))
    if fault.kind == "rejected" and not isinstance(code, int):
        fault.status = 502
    return fault


def _summary(error: Any) -> str:
    """A JSON error's message and codes alone: the rest may quote the request, and so the page."""
    if isinstance(error, list):
        return "; ".join(filter(None, map(_summary, error)))
    if not isinstance(error, dict):
        return error if isinstance(error, str) and error != "error" else ""
    keys = ("error", "message", "Message", "detail", "msg", "metadata", "raw", "loc", "param")
    return _summary([error.get(key) for key in (*keys, "code", "type")])


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response's headers ask the client to wait, if they say."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return None


def redacted(text: str, secrets: Iterable[str]) -> str:
    """A provider's error text as one short line, with no key or account id in it."""
    text = " ".join(without_api_keys(text, secrets, _LONGEST_READ).split())
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def adapted(call: Call, fault: ProviderError) -> tuple[Call, str] | None:
    """A rejected call in a form that the endpoint may take and what changed, or else None.

    No setting is dropped or given another value, because the run is named after them.
    """
    if fault.says(_TOKEN_LIMIT):
        most = re.search(r"(?:at most|> |less than or equal to) ?`?(\d{3,9})", fault.text)
        if most and call.max_tokens is None:
            return replace(call, max_tokens=int(most[1])), f"with max_tokens={most[1]}"
        if call.max_tokens and fault.says(call.max_tokens_field) and fault.says(_UNKNOWN_FIELD):
            if call.max_tokens_field == "max_tokens":
                return replace(
                    call, max_tokens_field="max_completion_tokens"
                ), "with the newer limit"
            return replace(call, max_tokens_field="max_tokens"), "with the older limit"
    if call.reasoning == "off" and fault.says("between_tools"):
        return replace(call, reasoning_form="between_tools"), "with thinking only between tools"
    if call.reasoning and call.reasoning_form == "budget" and fault.says(r"thinking.type.enabled"):
        return replace(call, reasoning_form="adaptive"), "with adaptive thinking"
    if call.reasoning and call.reasoning_form == "adaptive" and fault.says("adaptive"):
        return replace(call, reasoning_form="budget"), "with a thinking budget"
    if call.returns_thinking and fault.says(_STALE_THINKING):
        return replace(call, returns_thinking=False), "without its earlier reasoning"
    if call.cache_marks and fault.says(r"cache_control|prompt.cach(e|ing)"):
        return replace(call, cache_marks=False), "without cache marks"
    if fault.says(r"system role not supported|does not support 'system'"):
        return replace(call, messages=_without_system(call)), "with the system text as the user's"
    return None


def _without_system(call: Call) -> list[Message]:
    """A call's messages with the system text moved into the user's turns."""
    messages: list[Message] = []
    for message in call.messages:
        if message.role in ("system", "user"):
            before = parts_of(messages.pop()) if messages and messages[-1].role == "user" else ()
            message = replace(message, role="user", content=[*before, *parts_of(message)])
        messages.append(message)
    return messages
