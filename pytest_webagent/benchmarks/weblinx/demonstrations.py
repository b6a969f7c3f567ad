"""WebLINX's recorded conversations: where their files are, and what is known at each step."""

import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

from pytest_webagent.benchmarks.datafile import read_json
from pytest_webagent.benchmarks.hub import HubDataset
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError, setting
from pytest_webagent.core.observation import Tab

HUB = HubDataset("McGill-NLP/weblinx-browsergym", extra="weblinx")
MAX_BYTES = 500_000_000
_METADATA = "metadata.json"
Turn = Mapping[str, Any]

# For each of WebLINX's intents: our action, and WebLINX's name for each of its parameters.
CALLS: Mapping[str, tuple[str, Mapping[str, str]]] = {
    "click": ("click", {"bid": "uid"}),
    "submit": ("click", {"bid": "uid"}),
    "hover": ("hover", {"bid": "uid"}),
    "textinput": ("fill", {"bid": "uid", "value": "value"}),
    "load": ("goto", {"url": "url"}),
    "scroll": ("scroll", {"delta_x": "x", "delta_y": "y"}),
    "tabcreate": ("new_tab", {}),
    "tabremove": ("tab_close", {}),
    "tabswitch": ("tab_focus", {"index": "target"}),
    "say": ("send_msg_to_user", {"text": "utterance"}),
}
FILES = ("screenshot_path", "bbox_path", "html_path", "axtree_path", "dom_object_path")
_MOVES = ("load", "tabcreate", "tabremove", "tabswitch")
_NAME = re.compile(r"\w[\w-]{0,99}")
_PATH = re.compile(r"\w[\w-]*(/\w[\w.-]*)+")


@dataclass(frozen=True)
class Store:
    """WebLINX's files: in a local folder laid out as upstream's, or on the Hugging Face hub."""

    folder: Path | None
    """The local folder, or the metadata file in it."""
    uses_hub: bool
    """Whether to fetch from the hub what the local folder lacks."""

    def metadata(self) -> Path:
        if self.folder and self.folder.is_file():
            return self.folder
        return self._find(_METADATA)

    def locate(self, demonstration: str) -> Path:
        """Return the path of a demonstration's folder or zip archive."""
        return self._find(
            f"demonstrations/{demonstration}", f"demonstrations_zip/{demonstration}.zip"
        )

    def read(self, path: str) -> bytes:
        """Read a file by its path in the metadata, which starts with the demonstration's name."""
        demonstration, _, member = path.partition("/")
        location = self.locate(demonstration)
        try:
            with (
                (location if location.is_dir() else zipfile.Path(location))
                .joinpath(member)
                .open("rb") as file
            ):
                content: bytes = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            raise EpisodeStop(Ending.SITE, f"{location} has no {member}") from None
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            message = f"{member} cannot be read from {location}: {error}. Fetch it again"
            raise EpisodeStop(Ending.SITE, message) from None
        if len(content) > MAX_BYTES:
            raise EpisodeStop(Ending.SITE, f"{path} is larger than {MAX_BYTES // 10**6} MB")
        return content

    def _find(self, *names: str) -> Path:
        """Return the first of these paths that exists locally, or fetch the last from the hub."""
        root = self.folder.parent if self.folder and self.folder.is_file() else self.folder
        for name in names:
            if root and (root / name).exists():
                return root / name
        if self.uses_hub:
            return HUB.file(names[-1])
        raise InputError(
            f"weblinx: there is no {' or '.join(names)} in {root}. Name a copy of "
            f"{HUB.repository} with {setting('data')}, or leave that out to use the hub."
        )


@dataclass(frozen=True, eq=False)
class Demonstration:
    """One recorded conversation between an instructor and a person using a browser."""

    name: str
    turns: Mapping[str, Turn]
    """The conversation's turns by number, in order."""

    @cached_property
    def task_numbers(self) -> list[str]:
        """The numbers of the turns that an agent is asked to predict."""
        return [number for number, turn in self.turns.items() if _is_task(turn)]

    def goal(self, number: str) -> str:
        """Return a step's goal: all that was said and done before it, in BrowserGym's words."""
        return "\n".join(map(_line, self._before(number)))

    def tabs(self, number: str) -> dict[object, Tab]:
        """Return the tabs that are open at a step, by Chrome's tab id."""
        # A step that navigates or switches tabs is left out, as it would give its answer away.
        turn = self.turns[number]
        urls: dict[object, str] = {}
        active = None
        for each in [*self._before(number), *([] if turn["intent"] in _MOVES else [turn])]:
            if each["intent"] == "tabremove":
                urls.pop(each["args"].get("target"), None)
            elif each["tab"].get("url"):
                active = each["tab"].get("id")
                urls[active] = each["tab"]["url"]
        urls = urls or {None: "about:blank"}
        active = active if active in urls else next(reversed(urls))
        return {key: Tab(url, "", key == active) for key, url in urls.items()}

    def _before(self, number: str) -> list[Turn]:
        return [self.turns[each] for each in takewhile(number.__ne__, self.turns)]


def call_of(turn: Turn) -> str:
    """Render a recorded turn as an action call, such as `click(bid="a1")`."""
    name, parameters = CALLS[turn["intent"]]
    values = {ours: turn["args"][theirs] for ours, theirs in parameters.items()}
    written = (f'{k}="{v}"' if isinstance(v, str) else f"{k}={v}" for k, v in values.items())
    return f"{name}({', '.join(written)})"


def read_splits(path: Path) -> dict[str, list[Demonstration]]:
    """Read the demonstrations of each split. `test_iid` comes first, named `test`."""
    content = read_json(path, MAX_BYTES)
    if not isinstance(content, dict) or not all(isinstance(v, dict) for v in content.values()):
        raise InputError(f"{path} is not WebLINX's metadata, which holds demonstrations by split")
    splits: dict[str, list[Demonstration]] = {}
    for split in sorted(content, key=lambda split: split.lower() != "test_iid"):
        members = splits.setdefault(split.lower().removesuffix("_iid"), [])
        for name, turns in content[split].items():
            if not _NAME.fullmatch(name) or not isinstance(turns, dict):
                raise InputError(f"{path}: {name[:80]!r} in {split} is not a demonstration")
            for number, turn in turns.items():
                if problem := _problem_in(turn) if number.isdecimal() else "it is not a number":
                    raise InputError(f"{path}: step {number[:20]} of {name}: {problem}")
            members.append(Demonstration(name, dict(sorted(turns.items(), key=_number))))
    if not any(each.task_numbers for members in splits.values() for each in members):
        raise InputError(f"{path} holds no tasks")
    return splits


def _number(item: tuple[str, Turn]) -> int:
    return int(item[0])


def _is_task(turn: Turn) -> bool:
    return bool(turn["is_task"] and turn["has_full_snapshot"])


def _line(turn: Turn) -> str:
    if turn["intent"] != "say":
        return f"assistant: {call_of(turn)}"
    speaker = "user" if turn["args"].get("speaker") == "instructor" else "assistant"
    return f"{speaker}: {turn['args']['utterance']}"


def _problem_in(turn: Any) -> str | None:
    """Describe what is wrong with a recorded turn, or return None if it is valid."""
    if not isinstance(turn, dict):
        return "it must be a JSON object"
    kinds = {"intent": str, "args": dict, "tab": dict, "is_task": bool, "has_full_snapshot": bool}
    for key, kind in kinds.items():
        if not isinstance(turn.get(key), kind):
            return f"its {key} is {json.dumps(turn[key])[:40] if key in turn else 'missing'}"
    if turn["intent"] not in CALLS:
        return f"its intent must be one of {', '.join(CALLS)}"
    if missing := [key for key in CALLS[turn["intent"]][1].values() if key not in turn["args"]]:
        return f"its args have no {missing[0]}"
    for key in FILES if _is_task(turn) else ():
        if not isinstance(turn.get(key), str) or not _PATH.fullmatch(turn[key]):
            return f"its {key} must be a path inside a demonstration"
    return None
