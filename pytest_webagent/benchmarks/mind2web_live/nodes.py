"""Key nodes: the pages, elements and values that any way of doing a task must pass through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal, NotRequired, Self, TypedDict
from urllib.parse import parse_qs, unquote, urlparse

from pytest_webagent.benchmarks.grading.judge import Judge
from pytest_webagent.benchmarks.openweb.rows import Row
from pytest_webagent.core.checks.rulings import Scale
from pytest_webagent.core.errors import unknown

_FUNCTIONS = {
    f"{subject}_{rule}_match": (subject, rule.removesuffix("ly"))
    for subject, rules in {
        "url": "exactly included semantic",
        "element_path": "exactly included",
        "element_value": "exactly included semantic",
        "final_answer": "exact included semantic",
    }.items()
    for rule in rules.split()
}
_SCORES = Scale(
    "score",
    label="(?:final )?score ?:",
    values=r"0(?:\.\d+)?|1(?:\.0+)?",
    worth=lambda number: round(float(number), 2),
)


class Moment(TypedDict):
    """A page that the agent was on, and what it did there."""

    url: str
    paths: NotRequired[list[str]]
    """Those of the task's paths that name the element which it acted on."""
    value: NotRequired[str]
    """What it typed or chose, or else the element's text."""
    failed: NotRequired[Literal[True]]
    answer: NotRequired[str]


@dataclass(frozen=True)
class KeyNode:
    subject: str
    rule: str
    reference: str
    key: str = ""
    """A parameter of the URL's query, which is then compared in place of the URL."""
    site: str = ""
    path: str | None = None
    """The element, as a CSS selector or an XPath."""

    @classmethod
    def of(cls, row: Row) -> Self:
        if (function := row.required("match_function_name").strip().lower()) not in _FUNCTIONS:
            raise ValueError(unknown("match function", function, _FUNCTIONS))
        (subject, rule), content = _FUNCTIONS[function], Row(row.get("content"))
        for column in ["reference_answer", *["netloc"] * subject.startswith("element")]:
            if content.get(column) is None:
                raise ValueError(f"{function} has no {column}")
        reference = content.text("reference_answer")
        path = None if content.get("path") is None else content.text("path")
        path = reference if subject == "element_path" else path
        return cls(subject, rule, reference, content.text("key"), content.text("netloc"), path)

    def __str__(self) -> str:
        subject = f"the URL's {self.key}" if self.key else self.subject.replace("_", " ")
        return f"{subject}, {self.rule}: {self.reference.strip()[:100]!r}"

    async def score(self, trail: Sequence[Moment], judge: Judge) -> float:
        """The best of any moment. The order of the nodes does not matter."""
        if self.rule != "semantic":
            return float(self.is_met(trail))
        best, rules = 0.0, files(__package__) / "judge.txt"
        for value in filter(None, dict.fromkeys(self._values(trail))):
            case = {"rule": self.reference, "value": value}
            if (best := max(best, await judge.ask(rules, case, _SCORES))) == 1:
                break
        return best

    def is_met(self, trail: Sequence[Moment]) -> bool:
        """As far as can be told without a judge."""
        wanted = self.reference.lower() if self.subject == "final_answer" else self.reference
        if self.rule == "exact":
            return wanted in self._values(trail)
        return self.rule == "included" and any(wanted in value for value in self._values(trail))

    def _values(self, trail: Sequence[Moment]) -> Iterator[str]:
        for moment in trail:
            if self.subject == "url":
                yield from map(unquote, self._part_of(moment["url"]))
            elif self.subject == "final_answer":
                yield from [moment["answer"].lower()] if moment.get("answer") else ()
            elif self.subject == "element_value" and self._is_target(moment):
                yield moment["value"]
            # Upstream has no other rule for a path, and gives 0.
            elif self.rule == "exact" and self._is_target(moment):
                yield self.reference

    def _is_target(self, moment: Moment) -> bool:
        here = "paths" in moment and site_of(moment["url"]) == self.site
        return here and self.path in (None, *moment["paths"])

    def _part_of(self, url: str) -> list[str]:
        parts = urlparse(url)
        if self.key:
            return parse_qs(parts.query).get(self.key, [])[:1]
        if self.rule == "included":
            return [parts.netloc + parts.path + (f"#{parts.fragment}" if parts.fragment else "")]
        return [url]


def site_of(url: str) -> str:
    """`shop` for www.shop.com and shop.com, but `jobs` for jobs.shop.com."""
    labels = urlparse(url).netloc.split(".")[:-1]
    return next(iter(labels[1:] if labels and labels[0].startswith("www") else labels), "")
