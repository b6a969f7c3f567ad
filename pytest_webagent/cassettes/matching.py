"""Find the recording that answers a request, or show how the nearest one differs."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from pytest_webagent.cassettes.cache_marks import without_cache_marks
from pytest_webagent.cassettes.content import as_json, endpoint, map_text
from pytest_webagent.cassettes.messages import Recording
from pytest_webagent.cassettes.replies import is_transient_status
from pytest_webagent.core.text import printable
from pytest_webagent.redaction.mask import SECRET

_MAX_LINES = 40
_MAX_COMPARED_LINES = 1000
_WIDTH = 200
_LEAD = 60
_UNREAD_BY_MODELS = {"metadata", "user", "prompt_cache_key", "safety_identifier"}

Restate = Callable[[Recording, Recording], Recording | None]
"""Gives a recording with the random ids of a request in place of its own, if they can be paired."""


class Player:
    """Plays each recording once, from a vcrpy cassette that has our matchers.

    With `in_order`, only the calls of the earliest unplayed step can match. Calls of one step may
    be concurrent, so only steps have a fixed order.
    """

    def __init__(self, recordings: Sequence[Recording], *, in_order: bool) -> None:
        self._recordings, self._in_order = recordings, in_order
        self._cassette: Any = None
        if recordings:
            from vcr.cassette import Cassette

            self._cassette = Cassette("", match_on=[self._matches])
            for index, recording in enumerate(recordings):
                self._cassette.append(_Request(recording), index)

    @property
    def unplayed(self) -> int:
        """How many recordings are left. Failures do not count: a replay may retry less often."""
        return sum(not is_transient_status(each.response.status) for each in self._left())

    @property
    def next_step(self) -> int | None:
        """The step of the first unplayed recording."""
        return next((each.step for each in self._left()), None)

    def play(self, asked: Recording) -> Recording | None:
        """Play the first unplayed recording that matches the request, if there is one."""
        request = _Request(replace(asked, step=self.next_step or 0))
        if self._cassette and request in self._cassette:
            return self._recordings[int(self._cassette.play_response(request))]
        return None

    def play_next(self, asked: Recording) -> Recording | None:
        """With `in_order`, play the next recording, unless it is of another kind of endpoint."""
        upcoming = next(self._left(), None)
        if self._in_order and upcoming and _path(upcoming) == _path(asked):
            return self.play(upcoming)
        return None

    def play_alike(
        self, asked: Recording, loosen: Callable[[str], str], restate: Restate
    ) -> Recording | None:
        """Play a recording of the request's step that matches it once both are loosened.

        The recording is compared, and returned, as `restate` gives it.
        """

        def key(each: Recording) -> str:
            content = each.content
            if isinstance(content, dict):
                content = {name: content[name] for name in content.keys() - _UNREAD_BY_MODELS}
            return match_key(replace(each, content=map_text(content, loosen)))

        wanted = key(asked)
        for each in (each for each in self._left() if each.step == asked.step):
            if restated := restate(each, asked):
                stored = key(restated)
                if stored == wanted or _equal_but_for_secrets(stored, wanted):
                    return self.play(each) and restated
        return None

    def nearest(self, asked: Recording) -> Recording | None:
        """The unplayed recording that differs least from the request, of its step if possible."""
        left, lines = list(self._left()), set(_lines(asked))
        candidates = [each for each in left if each.step == asked.step] or left[:1]
        return min(candidates, key=lambda each: len(lines ^ set(_lines(each))), default=None)

    def _left(self) -> Iterator[Recording]:
        numbered = enumerate(self._recordings)
        return (each for index, each in numbered if not self._cassette.play_counts[index])

    def _matches(self, asked: "_Request", stored: "_Request") -> bool:
        if self._in_order and asked.step != stored.step:
            return False
        return asked.key == stored.key or _equal_but_for_secrets(stored.key, asked.key)


class _Request:
    """What the matcher compares of a request."""

    def __init__(self, recording: Recording) -> None:
        self.key, self.step = match_key(recording), recording.step


def difference(recorded: Recording, asked: Recording, scrub: Callable[[str], str]) -> str:
    """A diff of two requests, with `-` for what was recorded and `+` for what is asked now."""
    old, new = ([scrub(line) for line in _lines(each)] for each in (recorded, asked))
    shown: list[str] = []
    old, new = _without_common_start(old, new)
    old, new = (lines[::-1] for lines in _without_common_start(old[::-1], new[::-1]))
    # difflib takes quadratic time, and only the first changes are shown.
    cut = max(len(old), len(new)) > _MAX_COMPARED_LINES
    old, new = old[:_MAX_COMPARED_LINES], new[:_MAX_COMPARED_LINES]
    groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1))
    if cut and len(groups) > 1 and groups[-1][-1][0] != "equal":
        groups.pop()  # The cut itself can make this difference.
    for group in groups:
        shown += ["  ..."] if shown else []
        for kind, old_from, old_to, new_from, new_to in group:
            before, after = old[old_from:old_to], new[new_from:new_to]
            if kind == "equal":
                shown += [f"  {_excerpt(line, 0)}" for line in before]
                continue
            for was, now in zip_longest(before, after):
                columns = enumerate(zip_longest(was or "", now or ""))
                start = next((column for column, (a, b) in columns if a != b), 0)
                pair = (("-", was), ("+", now))
                shown += [f"{m} {_excerpt(line, start)}" for m, line in pair if line is not None]
    if cut:
        shown[_MAX_LINES:] = ["  ... and more lines"]
    elif len(shown) > _MAX_LINES:
        shown[_MAX_LINES:] = [f"  ... and {len(shown) - _MAX_LINES} more lines"]
    return "\n".join(shown) or "  (the text is the same, and the body's structure is not)"


def request_text(recording: Recording, scrub: Callable[[str], str]) -> str:
    """A whole request as text, in the lines that `difference` compares."""
    return "\n".join(map(scrub, _lines(recording)))


def _without_common_start(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Both lists from the line before their first difference."""
    pairs = enumerate(zip_longest(old, new))
    start = max(next((index for index, (a, b) in pairs if a != b), len(old)) - 1, 0)
    return old[start:], new[start:]


def _excerpt(line: str, changed_at: int) -> str:
    """The printable part of a long line around the column where it changed."""
    start = changed_at - _LEAD if changed_at > _WIDTH - _LEAD else 0
    text = line[start : start + _WIDTH]
    if start + _WIDTH < len(line):
        text += "..."
    elif text != text.rstrip():
        text += "$"  # Shows white space at the end.
    visible = printable(text, keep="\t")
    return f"...{visible}" if start else visible


def _lines(recording: Recording) -> list[str]:
    """A request as lines of text, for a diff."""
    first = endpoint(recording.method, recording.url, recording.content)
    return [first, *_fields(without_cache_marks(recording.content), "")]


def _fields(value: Any, name: str) -> Iterator[str]:
    if value and isinstance(value, dict):
        for key in sorted(value):
            yield from _fields(value[key], f"{name}.{key}" if name else key)
    elif value and isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{name}[]")
    elif isinstance(value, str) and "\n" in value:
        yield f"{name or 'body'}:"
        yield from value.split("\n")
    else:
        yield f"{name or 'body'}: {as_json(value)}"


def _path(recording: Recording) -> str:
    return endpoint(recording.method, recording.url, "")


def match_key(recording: Recording) -> str:
    """The text that two requests share if they match."""
    content = without_cache_marks(recording.content)
    where = endpoint(recording.method, recording.url, content)
    if isinstance(content, dict):
        # Versions of an SDK differ in whether they spell out a parameter that is not set.
        content = {
            name: value
            for name, value in content.items()
            if value is not None and (name, value) != ("stream", False)
        }
    return f"{where}\n{as_json(content)}"


def _equal_but_for_secrets(recorded: str, asked: str) -> bool:
    """Whether two match keys are equal if each hidden secret stands for any single word.

    A replay has other credentials than its recording had, or none.
    """
    if SECRET not in recorded:
        return False
    first, *rest = recorded.split(SECRET)
    if not asked.startswith(first):
        return False
    position = len(first)
    for part in rest:
        found = asked.find(part, position)
        if found < 0 or re.search(r'[\s"]|\\n', asked[position:found]):
            return False
        position = found + len(part)
    return position == len(asked)
