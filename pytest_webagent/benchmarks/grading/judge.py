"""Ask the judge whether an answer means what the reference does."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Literal, NamedTuple

from pytest_webagent.core.checks.judging import Scale, consult, ruling_in
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Message, Model

_REJECTIONS = ("incorrect", "partially correct", "different")
_RULINGS = Scale(
    "verdict",
    label=r"(?:final )?(?:verdict|judge?ment|conclusion|answer) ?:|the (?:\w+ )?answer is:?",
    values="|".join(["correct", "same", *_REJECTIONS]),
    worth=lambda word: float(word not in _REJECTIONS),
)


class NeedsJudge(EpisodeStop):
    """A question needs the judge, but there is no judge model and no stored reply."""


class Passed(NamedTuple):
    """Whether a check passed under the strict rule, and under upstream's published rule."""

    strict: bool
    upstream: bool


@dataclass(frozen=True)
class Judge:
    """Asks the judge model about answers, and reuses the replies that are already stored."""

    model: Model | None
    rulings: dict[str, str]
    """The judge's replies so far, by question. A question in here is not asked again."""

    async def rule(
        self, kind: Literal["equivalent", "impossible"], task: str, reference: str, answer: str
    ) -> Passed:
        """Ask whether an answer matches the reference, or rightly says the task is impossible."""
        case = {"task": task, "reference": reference, "answer": answer}
        accepted = bool(await self.ask(files(__package__) / f"{kind}.txt", case, _RULINGS))
        reply = self.rulings[_key(kind, case)]
        # Upstream looks for a rejection anywhere in the reply.
        rejections = _REJECTIONS[:2] if kind == "equivalent" else _REJECTIONS[2:]
        return Passed(accepted, accepted and not any(w in reply.lower() for w in rejections))

    async def ask(self, rules: Traversable, case: Mapping[str, str], scale: Scale) -> float:
        """Ask the judge about a case under a prompt's rules, and return a score from 0 to 1."""
        key = _key(rules.name.removesuffix(".txt"), case)
        if (reply := self.rulings.get(key)) is None:
            question = json.dumps(case, indent=1, ensure_ascii=False)
            system = rules.read_text(encoding="utf-8")
            prompt = [Message("system", system), Message("user", question)]
            try:
                reply = await consult(self.model, prompt)
            except EpisodeStop as stop:
                raise (stop if self.model else NeedsJudge(stop.ending, str(stop))) from None
        ruling = ruling_in(reply, scale, case.values())
        self.rulings[key] = reply
        return ruling


def _key(kind: str, case: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps([kind, case]).encode()).hexdigest()[:16]
