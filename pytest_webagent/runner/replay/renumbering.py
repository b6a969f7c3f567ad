"""Restate a recorded call of browser-use with today's ids for its elements and tabs.

Its prompts hold Chromium's own ids, which differ from run to run, and its replies act on them. The
ids are paired by their place in the prompt. The restated request must then still match today's, so
a reply reaches only an element that reads as it did, at the same place.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pytest_webagent.cassettes.content import map_text
from pytest_webagent.cassettes.messages import Recording
from pytest_webagent.cassettes.replies import substitute

_MARK = "<browser_state>"
_ELEMENT = r"(?:\|SHADOW\(\w+\)\||\*|\|scroll element)*\[(\d+)\]<(?=\w)"
_LISTED = re.compile(rf"^\t*{_ELEMENT}|^Tab ([0-9A-F]{{4}}): ", re.MULTILINE)
_NAMED = re.compile(
    r'(?:(?P<field>"index": ?"?|"tab_id": ?")|\[(?=\d+\]<\w)|\b[Ii]ndex |\b[Tt]ab(?:: | #| ))'
    r"(?P<id>\d+|[0-9A-F]{4})\b"
)
"""An id wherever it is spoken of. With a `field`, an action is aimed at it."""
_TOOL_ARGUMENTS = ("input", "args")
_Id = tuple[bool, str]
"""Whether an id is a tab's, and the id."""


class Renumbering:
    """Pairs the recorded ids of one episode with today's."""

    def __init__(self) -> None:
        self._today: dict[_Id, str] = {}

    def __call__(self, recorded: Recording, asked: Recording) -> Recording | None:
        """The recorded call with today's ids, or None if the two cannot be paired one to one."""
        texts = zip(_texts(recorded.content), _texts(asked.content), strict=False)
        # The system prompt has examples of ids, and is equal.
        pages = {old: new for old, new in texts if old != new and _MARK in old}
        if not pages:
            return recorded
        then, now = (
            [_id(each) for text in side for each in _LISTED.finditer(text)]
            for side in (pages, pages.values())
        )
        pairs = set(zip(then, now, strict=False))
        if len(then) != len(now) or not len(pairs) == len(set(then)) == len(set(now)):
            return None
        listed = {old: new[1] for old, new in pairs}
        self._today |= listed
        strays: list[_Id] = []

        def in_reply(match: re.Match[str]) -> str:
            if match["field"] is None:
                return _renamed(self._today, match)
            strays.extend({_id(match)} - listed.keys())
            return _renamed(listed, match)

        def in_request(text: str) -> str:
            return _NAMED.sub(partial(_renamed, self._today), text) if text in pages else text

        response = replace(recorded.response, body=_edited(recorded.response.body, in_reply))
        if set(strays) & set(now):  # An action that hit nothing then would hit something today.
            return None
        return replace(recorded, content=map_text(recorded.content, in_request), response=response)


def _id(match: re.Match[str]) -> _Id:
    return "tab" in match[0].lower(), match[match.lastindex or 0]


def _renamed(ids: Mapping[_Id, str], match: re.Match[str]) -> str:
    """A match that ends in an id, with today's id."""
    old = _id(match)
    return match[0].removesuffix(old[1]) + ids.get(old, old[1])


def _texts(content: Any) -> list[str]:
    found: list[str] = []

    def note(text: str) -> str:
        found.append(text)
        return text

    map_text(content, note)
    return found


def _edited(body: bytes, change: Callable[[re.Match[str]], str]) -> bytes:
    """A reply with each id changed, in its texts and in a tool's arguments that are no text."""

    def edit(value: Any, name: str = "") -> Any:
        if isinstance(value, dict) and name in _TOOL_ARGUMENTS:
            return json.loads(_NAMED.sub(change, json.dumps(value)))
        if isinstance(value, dict):
            return {key: edit(each, key) for key, each in value.items()}
        if isinstance(value, list):
            return [edit(each) for each in value]
        return _NAMED.sub(change, value) if isinstance(value, str) else value

    try:
        return json.dumps(edit(json.loads(body)), ensure_ascii=False).encode(errors="replace")
    except (ValueError, RecursionError):  # A stream.
        return substitute(body, _NAMED, change)
