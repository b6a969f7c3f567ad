"""The baseline file: the outcomes that a team has accepted, one episode a line."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.results.pairing import REWARD_DIGITS, EarlierEpisodes, Pair
from pytest_webagent.results.record import Record

BASELINE_FORMAT = 1
MOST_BYTES = 50_000_000
GRADED = ("passed", "failed")

_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7})", re.MULTILINE)
_NONE = type(None)
# Each key with the types that it may have. None allows it to be left out.
_GROUP: dict[str, tuple[type, ...]] = {
    "benchmark": (str, _NONE),
    "file": (str, _NONE),
    "agent": (str,),
    "model": (str, _NONE),
    "scripted": (bool,),
    "partial_credit": (bool,),
    "limits": (dict,),
    "conditions": (dict, _NONE),
}
_EPISODE: dict[str, tuple[type, ...]] = {
    "outcome": (str,),
    "reward": (int, float, _NONE),
    "task": (str, _NONE),
    "test_passes": (bool, _NONE),
}


@dataclass(frozen=True)
class Baseline:
    """The accepted outcome of each episode, which the gate holds a run against."""

    records: Sequence[Record] = ()
    tolerated: frozenset[str] = frozenset()
    """The ids of failed episodes whose test passed all the same. They excuse no failed test."""

    @cached_property
    def earlier(self) -> EarlierEpisodes:
        return EarlierEpisodes(self.records)

    def knows_failure(self, record: Record) -> bool:
        """Whether the baseline has this failed episode as failing too, with no higher reward."""
        before = self.earlier.counterpart(record)
        return before is not None and Pair(before, record).direction >= 0

    def tolerates(self, record: Record) -> bool:
        """Whether the baseline has this episode as failing while its test passes."""
        before = self.earlier.counterpart(record)
        return before is not None and before.id in self.tolerated

    @classmethod
    def read(cls, path: Path, *, missing_ok: bool = False) -> Self:
        """Read a baseline file. With `missing_ok`, a missing or empty file is an empty baseline."""
        if missing_ok and (not path.exists() or (path.is_file() and not path.stat().st_size)):
            return cls()
        try:
            with path.open("rb") as file:
                data = file.read(MOST_BYTES + 1)
        except FileNotFoundError:
            raise InputError(
                f"the baseline {path} is missing. Write it with {setting('baseline_update')}."
            ) from None
        except OSError as error:
            raise InputError(f"the baseline {path} cannot be read: {error.strerror}") from None
        try:
            if len(data) > MOST_BYTES:
                raise ValueError(f"is larger than {MOST_BYTES // 10**6} MB")
            return cls.parse(data)
        except UnicodeError:
            raise InputError(f"the baseline {path} is damaged: it is not UTF-8 text") from None
        except ValueError as error:
            raise InputError(f"the baseline {path} {error}") from None

    @classmethod
    def parse(cls, data: bytes | str) -> Self:
        """Read a baseline's JSON. A ValueError's text continues the words "the baseline FILE"."""
        records: dict[str, Record] = {}
        tolerated = set()
        for group in _document(data)["groups"]:
            shared = _checked(group, {**_GROUP, "episodes": (dict,)}, "a group")
            shared["conditions"] = shared["conditions"] or {}
            for case, entry in shared.pop("episodes").items():
                own = _checked(entry, _EPISODE, repr(case))
                outcome, reward = own["outcome"].strip().lower(), own["reward"]
                if outcome not in GRADED:
                    raise ValueError(f"is damaged: {case!r} must have passed or failed as outcome")
                if reward is not None and not -math.inf < reward < 1e9:
                    raise ValueError(f"is damaged: {case!r} has no valid 'reward'")
                task = own["task"] or case
                record = Record(**shared, case=case, task=task, outcome=outcome, reward=reward)
                if records.setdefault(record.id, record) is not record:
                    raise ValueError(f"is damaged: it lists {case!r} twice")
                if own["test_passes"]:
                    tolerated.add(record.id)
        return cls(list(records.values()), frozenset(tolerated))

    def text(self) -> str:
        """The baseline as JSON, in groups of episodes with equal agent, limits and conditions."""
        groups = defaultdict(list)
        for record in sorted(self.records, key=lambda record: record.case):
            shared = (
                f'"{name}": {json.dumps(getattr(record, name), sort_keys=True)}'
                for name in _GROUP
                if name not in ("conditions", "file") or getattr(record, name)
            )
            groups[",\n      ".join(shared)].append(self._line(record))
        blocks = [
            f'    {{\n      {shared},\n      "episodes": {{\n'
            + ",\n".join(lines)
            + "\n      }\n    }"
            for shared, lines in sorted(groups.items())
        ]
        return (
            f'{{\n  "format": {BASELINE_FORMAT},\n  "groups": [\n'
            + ",\n".join(blocks)
            + "\n  ]\n}\n"
        )

    def _line(self, record: Record) -> str:
        entry: dict[str, object] = {"outcome": record.outcome}
        if record.reward is not None:
            entry["reward"] = round(float(record.reward), REWARD_DIGITS)
        if record.task != record.case:
            entry["task"] = record.task
        if record.id in self.tolerated:
            entry["test_passes"] = True
        return f"        {json.dumps(record.case)}: {json.dumps(entry)}"


def _document(data: bytes | str) -> dict[str, Any]:
    """A baseline's JSON object, once it is known to be whole and of a format that we read."""
    try:
        document = json.loads(data, object_pairs_hook=lambda pairs: dict(_once_each(pairs)))
    except RecursionError:
        raise ValueError("is damaged: it is nested too deeply") from None
    except json.JSONDecodeError as error:
        text, update = error.doc, setting("baseline_update")
        if mark := _CONFLICT.search(text):
            line = text.count("\n", 0, mark.start()) + 1
            raise ValueError(
                f"holds merge-conflict marks, from line {line}. Resolve the conflict, or take "
                f"either side and run with {update}."
            ) from None
        if not text.strip():
            raise ValueError(f"is empty or truncated. Write it with {update}.") from None
        cut = text.lstrip().startswith("{") and text.count("{") > text.count("}")
        fault = "is truncated" if cut else "is damaged"
        raise ValueError(
            f"{fault}: it is not valid JSON ({error.msg}, line {error.lineno}). Restore it, or "
            f"delete it and run with {update}."
        ) from None
    if not isinstance(document, dict) or type(document.get("format")) is not int:
        raise ValueError("is not a baseline: it has no format number")
    if document["format"] > BASELINE_FORMAT:
        raise ValueError(
            f"is from a later format, {document['format']}, and this version reads up to "
            f"{BASELINE_FORMAT}. Upgrade pytest-webagent."
        )
    if not isinstance(document.get("groups"), list):
        raise ValueError("is not a baseline: it has no groups of episodes")
    return document


def _once_each(pairs: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield a JSON object's pairs, and refuse a key that a bad merge has left in it twice."""
    seen = set()
    for key, value in pairs:
        if key in seen:
            raise ValueError(f"is damaged: it lists {key!r} twice")
        seen.add(key)
        yield key, value


def _checked(given: object, kinds: Mapping[str, tuple[type, ...]], name: str) -> dict[str, Any]:
    values = given if isinstance(given, dict) else {}
    for key, allowed in kinds.items():
        if type(values.get(key)) not in allowed:
            raise ValueError(f"is damaged: {name} has no valid {key!r}")
    return {key: values.get(key) for key in kinds}
