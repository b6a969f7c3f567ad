"""Ask the judge whether an answer means what the reference does."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal, NamedTuple, TypeVar

from pytest_webagent.core.checks.judging import consult
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Message, Model

T = TypeVar("T")
_RULING = re.compile(
    r"\W*(?:(?:(?:final )?(?:verdict|judge?ment|conclusion|answer)\W*:|the (?:\w+ )?answer is)\W*)?"
    r"(correct|incorrect|partially correct|same|different)\W*"
)
_REJECTIONS = ("incorrect", "partially correct", "different")


class NeedsJudge(EpisodeStop):
    """There is neither a judge nor a stored reply."""


class Passed(NamedTuple):
    strict: bool
    upstream: bool


@dataclass(frozen=True)
class Judge:
    model: Model | None
    rulings: dict[str, str]
    """Replies so far. A question that is in it is not asked again."""

    async def rule(
        self, kind: Literal["equivalent", "impossible"], task: str, reference: str, answer: str
    ) -> Passed:
        case = {"task": task, "reference": reference, "answer": answer}
        ruling = await self.ask(files(__package__) / f"{kind}.txt", case, _RULING.fullmatch)
        accepted, reply = ruling[1] not in _REJECTIONS, self.rulings[_key(kind, case)]
        # Upstream looks for a rejection anywhere in the reply.
        rejections = _REJECTIONS[:2] if kind == "equivalent" else _REJECTIONS[2:]
        return Passed(accepted, accepted and not any(w in reply.lower() for w in rejections))

    async def ask(
        self, rules: Traversable, case: Mapping[str, str], read: Callable[[str], T | None]
    ) -> T:
        """What `read` finds in the reply's last line, which it gets in lower case."""
        key = _key(rules.name.removesuffix(".txt"), case)
        if (reply := self.rulings.get(key)) is None:
            question = json.dumps(case, indent=1, ensure_ascii=False)
            system = rules.read_text(encoding="utf-8")
            prompt = [Message("system", system), Message("user", question)]
            try:
                reply = await consult(self.model, prompt)
            except EpisodeStop as stop:
                raise (stop if self.model else NeedsJudge(stop.ending, str(stop))) from None
        # Only the last line counts: the lines before it may quote the agent.
        if (ruling := read(reply.strip().lower().rpartition("\n")[2][:200])) is None:
            message = f"the judge's reply ends in no verdict: {reply[-200:]!r}"
            raise EpisodeStop(Ending.GRADER, message)
        self.rulings[key] = reply
        return ruling


def _key(kind: str, case: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps([kind, case]).encode()).hexdigest()[:16]
