"""The checks that a task can name, in a file or as a dict. All of a task's checks must hold."""

import math
import re
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from pytest_webagent.core import TextMask
from pytest_webagent.core.checks import matching
from pytest_webagent.core.checks.judging import ask_judge
from pytest_webagent.core.checks.page import response_of, texts_of, whole_text
from pytest_webagent.core.checks.tokens import normal
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Verdict
from pytest_webagent.core.errors import EpisodeStop, InputError, unknown
from pytest_webagent.core.model import Model

SIGN_IN_STATUSES = (401, 403)
"""The HTTP errors that come with a sign-in form or a captcha, which is a valid page to start on."""
_LONGEST_SHOWN = 200
_MISSING = ("TypeError: Cannot read properties of", "TypeError: Cannot destructure")


@dataclass(frozen=True)
class Evidence:
    """What the named checks look at: the live page, the episode and the judge."""

    page: Any
    episode: Episode
    judge: Model | None
    start_url: str
    mask: TextMask

    def show(self, found: str | None) -> str:
        """Quote a text for a verdict's reason. It is masked first, as a cut secret is not found."""
        if found is None:
            return "no answer"
        text = self.mask.hide(found)
        return repr(text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}...")


class Finding(NamedTuple):
    """A line of a verdict's reason: why a check failed, or what it overlooked in order to pass."""

    text: str
    holds: bool = False


def validate(checks: Mapping[str, Any]) -> None:
    """Refuse a check that is unknown, malformed or could not fail."""
    if not checks:
        raise InputError(f"check is empty. Give one of: {', '.join(CHECKS)}")
    for name, wanted in checks.items():
        if name not in CHECKS:
            raise InputError(unknown("check", str(name), CHECKS))
        if name == "text" and isinstance(wanted, Mapping):
            valid = bool(wanted) and all(
                str(selector).strip() and _each(texts) and all(map(_is_scalar, _each(texts)))
                for selector, texts in wanted.items()
            )
        else:
            values = _each(wanted)
            valid = bool(values) and all(_is_scalar(v) and normal(str(v)) for v in values)
        if not valid:
            form = ", or selectors with their texts" if name == "text" else ""
            raise InputError(f"the check {name} takes a text or a list of texts{form}")
        for url in _each(wanted) if name == "url" else ():
            try:
                urljoin("http://host", str(url))
            except ValueError as error:
                raise InputError(f"url: {url!r} is no address: {error}") from None
        for pattern in _each(wanted) if name == "answer_matches" else ():
            try:
                re.compile(str(pattern))
            except (re.error, RecursionError, OverflowError) as error:
                raise InputError(f"answer_matches: {pattern!r} is no pattern: {error}") from None


async def apply(checks: Mapping[str, Any], evidence: Evidence) -> Verdict:
    """Run the named checks and return their verdict.

    The judge is asked last, and only if all else holds, because it costs money.
    """
    misses: list[str] = []
    notes: list[str] = []
    for name, check in CHECKS.items():
        if name in checks and not (name == "judge" and misses):
            async for finding in check(checks[name], evidence):
                (notes if finding.holds else misses).append(f"{name}: {finding.text}")
    return Verdict(not misses, "\n".join(misses or notes))


async def _answer(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that the agent's answer equals one of the wanted values."""
    answer = evidence.episode.answer
    values = [] if answer is None else map(str, _each(wanted))
    match = matching.best([matching.equal(each, answer or "") for each in values])
    if not match or match.remark:
        yield _finding(match, f"expected {_any_of(wanted)}, found {evidence.show(answer)}")


async def _answer_contains(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that the agent's answer states each of the wanted values."""
    answer, values = evidence.episode.answer, [str(each) for each in _each(wanted)]
    for each, match in zip(values, matching.in_answer(values, answer or ""), strict=True):
        if not match or match.remark:
            yield _finding(match, f"expected {each!r} in the answer, found {evidence.show(answer)}")


async def _answer_matches(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that each regular expression matches somewhere in the agent's answer."""
    answer = evidence.episode.answer
    for pattern in map(str, _each(wanted)):
        if answer is None or not re.search(pattern, answer):
            yield Finding(f"expected a match for {pattern!r}, found {evidence.show(answer)}")


async def _url(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that the page is at one of the wanted URLs, and is not an error page."""
    urls = [urljoin(evidence.start_url, str(each)) for each in _each(wanted)]
    url = evidence.page.url
    comparison = f"expected {_any_of(urls)}, found {evidence.show(url)}"
    if not any(matching.same_place(each, url) for each in urls):
        yield Finding(comparison)
        return
    response = await response_of(evidence.page)
    # An app can sign its user in and route to another page without loading a new document.
    routed = urlsplit(response.url)._replace(query="") != urlsplit(url)._replace(query="")
    if response.status >= 400 and not (routed and response.status in SIGN_IN_STATUSES):
        yield Finding(f"{comparison}, which is an error page with status {response.status}")


async def _text(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that each wanted text is visible on the page, or in the elements of its selector."""
    by_selector = isinstance(wanted, Mapping)
    for selector, texts in wanted.items() if by_selector else [(None, wanted)]:
        found = await _read(evidence.page, str(selector) if by_selector else None)
        values = [str(each) for each in _each(texts)]
        # A check can name a secret by its placeholder, as the agent does.
        readings = dict.fromkeys([*found, *map(evidence.mask.hide, found)])
        matches = [matching.in_page(values, text) for text in readings]
        for index, expected in enumerate(values):
            match = matching.best([each[index] for each in matches])
            if not expected.strip():
                match = matching.Match(not all(map(normal, found)))
            if not match or match.remark:
                lines = (" ".join(text.split()) for text in found[:5])
                seen = ", ".join(map(evidence.show, lines)) or "no visible element"
                place = f"in {selector}" if by_selector else "on the page"
                yield _finding(match, f"expected {expected!r} {place}, found {seen}")


async def _script(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that each JavaScript expression is true on the page."""
    for source in map(str, _each(wanted)):
        try:
            value = await evidence.page.evaluate(source)
        except Exception as error:
            # A missing element is the agent's doing; a script that cannot run is the author's.
            cause = _cause(error)
            if not cause.startswith(_MISSING):
                raise EpisodeStop(Ending.GRADER, f"the script {source!r} failed: {cause}") from None
            yield Finding(f"expected {source} to be true, found {cause}")
        else:
            if not value or (isinstance(value, float) and math.isnan(value)):
                yield Finding(f"expected {source} to be true, found {value!r}")


async def _judge(wanted: Any, evidence: Evidence) -> AsyncIterator[Finding]:
    """Check that the judge model finds each criterion met."""
    for criterion in map(str, _each(wanted)):
        holds, reason = await ask_judge(
            evidence.judge, evidence.mask.hide(criterion), evidence.episode
        )
        if not holds:
            yield Finding(f"expected {criterion!r}; the judge said {evidence.show(reason)}")


CHECKS: dict[str, Callable[[Any, Evidence], AsyncIterator[Finding]]] = {
    "answer": _answer,
    "answer_contains": _answer_contains,
    "answer_matches": _answer_matches,
    "url": _url,
    "text": _text,
    "script": _script,
    "judge": _judge,
}


async def _read(page: Any, selector: str | None) -> list[str]:
    """Return the visible text of each element of a selector or, with none, of the whole page."""
    try:
        if selector is None:
            return [await whole_text(page.main_frame)]
        return await texts_of(page.main_frame, selector)
    except Exception as error:
        cause = _cause(error)
        message = f"{selector or 'the page'} could not be read: {cause}"
        raise EpisodeStop(Ending.GRADER, message) from None


def _cause(error: Exception) -> str:
    """Return the first line of a Playwright error, without the name of the call that failed."""
    return str(error).partition("\n")[0].partition(": ")[2]


def _finding(match: matching.Match, comparison: str) -> Finding:
    return Finding(f"{comparison} ({match.remark})" if match.remark else comparison, match.holds)


def _each(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple) else [wanted]


def _is_scalar(value: object) -> bool:
    return isinstance(value, str | int | float)


def _any_of(wanted: Any) -> str:
    return " or ".join(repr(str(each)) for each in _each(wanted))
