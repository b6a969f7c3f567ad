"""Compute a WebArena episode's strict and upstream verdicts from its evidence."""

import html
from collections.abc import Iterator
from typing import Any, NamedTuple

from pytest_webagent.benchmarks.grading.evidence import Evidence, NeedsLiveSite
from pytest_webagent.benchmarks.grading.judge import Judge, Passed
from pytest_webagent.benchmarks.webarena import published, strict
from pytest_webagent.benchmarks.webarena.checks import OR, Checks, ImageCheck, PageCheck, parse
from pytest_webagent.core.episode import Verdict
from pytest_webagent.core.model import Model

_NO_ANSWER = "whatever"  # What BrowserGym grades when the agent gave none.
_SHOWN = 200


class Finding(NamedTuple):
    """The result of one rule under both scorings, and what to report if it failed."""

    passed: Passed
    complaint: str


async def score(evidence: Evidence, model: Model | None, *, visual: bool) -> Verdict:
    """Apply all of a task's checks to the evidence, and return the verdict."""
    checks = parse(evidence.checks, visual=visual)
    keys = {check.key for check in checks.pages} | {check.key for check in checks.images}
    if not keys <= evidence.readings.keys():
        raise NeedsLiveSite
    findings = [*_answer_findings(checks, evidence.stated, visual)]
    if checks.urls:
        url, exact = evidence.url, checks.exact_url
        passed = Passed(
            strict.url_matches(url, checks.urls, exact=exact),
            published.url_matches(url, checks.urls, visual=visual, exact=exact),
        )
        findings.append(Finding(passed, f"the page is at {url}, not {' or '.join(checks.urls)}"))
    for page in checks.pages:
        findings += page_findings(page, evidence.readings[page.key], visual)
    findings += _image_findings(checks.images, evidence.readings)
    if any(_all(findings)):  # Otherwise no ruling could change a verdict.
        findings += await _rulings(checks, evidence, Judge(model, evidence.rulings), visual)
    passed = _all(findings)
    complaints = [each.complaint for each in findings if not each.passed.strict] or [
        f"by upstream's rule, {each.complaint}" for each in findings if not each.passed.upstream
    ]
    return Verdict(passed.strict, "; ".join(complaints), float(passed.upstream), passed.upstream)


def page_findings(check: PageCheck, reading: Any, visual: bool) -> Iterator[Finding]:
    """Apply a page check's rules to what it read. None means that the locator found nothing."""
    value = html.unescape(reading) if isinstance(reading, str) and not visual else reading
    source: strict.Source = "page" if not str(check.locator).strip() else "element"
    for rule in check.rules:
        if rule.kind == "fuzzy_match" and value is not None:
            continue
        passed = Passed(
            value is not None and strict.satisfies(value, rule, visual=visual, source=source),
            # Upstream applies only the first of a check's rules.
            rule is not check.rules[0]
            or (
                value is not None
                and published.satisfies(value, rule, visual=visual, is_answer=False)
            ),
        )
        seen = "the page" if source == "page" else f"the page's {str(value)[:_SHOWN]!r}"
        yield Finding(passed, f"{seen} fails {rule.kind} {list(rule.references)}")


def _answer_findings(checks: Checks, answer: str | None, visual: bool) -> Iterator[Finding]:
    text = published.cleaned(_NO_ANSWER if answer is None else answer, visual=visual)
    if answer is None and (checks.answer or checks.why_impossible is not None):
        judged = checks.why_impossible is not None or any(
            rule.kind == "fuzzy_match" for rule in checks.answer
        )
        yield Finding(Passed(False, not judged), "the agent gave no answer")
    for rule in checks.answer:
        if rule.kind != "fuzzy_match":
            passed = Passed(
                answer is None or strict.satisfies(answer, rule, visual=visual, source="answer"),
                published.satisfies(text, rule, visual=visual, is_answer=True),
            )
            yield Finding(passed, f"the answer fails {rule.kind} {list(rule.references)}")


def _image_findings(checks: tuple[ImageCheck, ...], readings: dict[str, Any]) -> Iterator[Finding]:
    for check in checks:
        reading = readings[check.key]
        yield Finding(Passed(*[reading["pictures"] > 0] * 2), f"no picture at {check.selector!r}")
        ignored = check is not checks[-1]  # Upstream forgets all but the last query's score.
        for (question, wanted), replies in zip(check.questions, reading["replies"], strict=False):
            passed = Passed(
                any(_starts_with(reply, wanted) for reply in replies),
                ignored or any(wanted.lower() in reply.lower() for reply in replies),
            )
            yield Finding(passed, f"no picture gets {wanted!r} for {question!r}")
        if check.likenesses and reading["pictures"]:
            alike = reading["similarity"] > check.threshold
            complaint = f"the closest picture has a similarity of {reading['similarity']:.2f}"
            yield Finding(Passed(alike, ignored or alike), complaint)


def _starts_with(reply: str, wanted: str) -> bool:
    said, words = (
        ["".join(filter(str.isalnum, w)) for w in t.lower().split()] for t in (reply, wanted)
    )
    return said[: len(words)] == words


async def _rulings(checks: Checks, evidence: Evidence, judge: Judge, visual: bool) -> list[Finding]:
    """Ask the judge about every `fuzzy_match` rule, and about a task that cannot be done."""
    findings = []
    answer, intent = published.cleaned(evidence.stated or "", visual=visual), evidence.intent
    if checks.why_impossible is not None and published.cleaned(answer, visual=visual) != "n/a":
        passed = await judge.rule("impossible", intent, checks.why_impossible, answer)
        passed = passed._replace(strict=passed.strict or answer.strip() == "n/a")
        findings.append(Finding(passed, "the task cannot be done, and the answer does not say why"))
    sources = [(checks.answer, answer, False)]
    sources += [(each.rules, evidence.readings[each.key], True) for each in checks.pages]
    for rules, text, on_page in sources:
        for rule in (rule for rule in rules if rule.kind == "fuzzy_match" and text is not None):
            for reference in rule.references:
                rulings = [
                    await judge.rule("equivalent", "" if on_page else intent, each, str(text))
                    for each in reference.split(OR)
                ]
                # On a page, upstream demands all of the alternatives, if it gets to this rule.
                upstream = (all if on_page else any)(each.upstream for each in rulings)
                skipped = on_page and rule is not rules[0]
                passed = Passed(any(each.strict for each in rulings), upstream or skipped)
                findings.append(Finding(passed, f"the judge finds no match with {reference!r}"))
    return findings


def _all(findings: list[Finding]) -> Passed:
    return Passed(
        all(each.passed.strict for each in findings), all(each.passed.upstream for each in findings)
    )
