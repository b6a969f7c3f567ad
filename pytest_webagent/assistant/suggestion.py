"""A check for a goal that went well, made from what the agent changed and said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

from pytest_webagent.core import checks
from pytest_webagent.core.checks.matching import same_place
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.model import Model
from pytest_webagent.core.task import Task
from pytest_webagent.core.text import without_ports
from pytest_webagent.core.truncation import CUT
from pytest_webagent.redaction import mask_of

_LONGEST_VALUE = 100
_MOST_LINES = 5


@dataclass(frozen=True)
class CheckFindingTask(Task):
    """A task that is not graded, but tries checks on its last page and keeps those that hold."""

    suggested: dict[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def like(cls, task: Task) -> Self:
        return cls(**{each.name: getattr(task, each.name) for each in fields(task)})

    async def grade(self, page: Any, episode: Episode, judge: Model | None) -> None:
        evidence = checks.Evidence(page, episode, None, self.url, mask_of(self))
        for name, value in _candidates(episode, self.url):
            steady = value.strip() and without_ports(value) == value
            wanted = steady and name not in self.suggested
            if wanted and (await checks.apply({name: value}, evidence)).passed:
                self.suggested[name] = value
        if _may_hold_at_start(self.suggested, episode, self.url):
            self.suggested.clear()


def _may_hold_at_start(suggested: dict[str, str], episode: Episode, start: str) -> bool:
    """Whether all of the checks could pass before an agent had done anything."""
    seen = [step.observation for step in episode.steps[:1]]
    # A suggested text was not in the first observation, but that may have left out a part.
    was_cut = any(node.role == CUT for first in seen for node in first.nodes)
    if not suggested.keys() <= ({"url", "text"} if was_cut else {"url"}):
        return False
    url = urljoin(start, suggested.get("url", ""))
    return any(same_place(url, each) for each in (start, *(first.url for first in seen)))


def _candidates(episode: Episode, start: str) -> Iterator[tuple[str, str]]:
    """Checks that might describe an episode's result, as a name and a value, the best first."""
    answer = " ".join((episode.answer or "").split())
    if len(answer) <= _LONGEST_VALUE:
        yield "answer", answer
    else:  # A figure is what another wording of it would share.
        yield "answer_contains", next(iter(re.findall(r"\d+(?:[.,]\d+)*", answer)), "")
    first, last = urlsplit(start), urlsplit(episode.url)
    yield "url", last.path if last.netloc == first.netloc else last._replace(query="").geturl()
    seen = episode.steps[0].observation.nodes if episode.steps else ()
    before = " ".join(node.name for node in seen)
    lines = (" ".join(line.split()) for line in episode.text.splitlines())
    new = [line for line in lines if len(line) <= _LONGEST_VALUE and not _within(line, before)]
    # A long number is likely a date or an order's number, which the next run will not have.
    for line in sorted(new, key=lambda line: bool(re.search(r"\d{4}|\d:\d", line)))[:_MOST_LINES]:
        yield "text", line


def _within(line: str, text: str) -> bool:
    """Whether a text has every word of a line.

    A line of the page can be several nodes of the tree.
    """
    return set(re.findall(r"\w+", line.casefold())) <= set(re.findall(r"\w+", text.casefold()))
