"""Episodes as data for fine-tuning: a line of JSON for each model call that the agent made."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model_requests import model_named
from pytest_webagent.core.spec import Spec
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.calls import CALLS_FILE, WholeCall, read_calls
from pytest_webagent.results.export.chat_form import ChatForm
from pytest_webagent.results.record import Record
from pytest_webagent.results.wording import pytest_flag

_FROM_RECORD = ("task", "seed", "agent", "outcome", "reward")


@dataclass
class ChatExport:
    """Makes the lines of a run's episodes, and counts the calls that a reader must be told of."""

    run: StoredRun
    asked_model: str | None = None
    """The name in the requests that are the agent's. By default it is the episode's model."""
    allow_inexact: bool = False
    join_text: bool = False
    inexact: int = 0
    other_models: Counter[str] = field(default_factory=Counter)
    """The calls that were left out, by the model that they asked."""

    def lines(self, record: Record) -> list[bytes]:
        """All of an episode's lines. If any call cannot be given, InputError says why."""
        if not (record.live_calls or record.replayed_calls):
            return []
        folder, trace = self.run.folder(record), self.run.trace(record)
        if folder is None or trace is None:
            raise InputError("its trace is not in the run folder")
        if not (folder / CALLS_FILE).exists():
            raise InputError(
                f"it has no {CALLS_FILE}, which release 0.1.0 did not write, and a trace does not "
                f"hold the exact messages. Replay it with {pytest_flag('cassettes', self.run.path)}"
                ", and export the new run"
            )
        made = [(model_named(call.path, call.request), call) for call in read_calls(folder)]
        wanted = self._agents_models(record, sorted({model for model, _ in made}))
        own = [(model, call) for model, call in made if model in wanted]
        errors = {number: step["error"] for number, step in enumerate(trace["steps"])}
        last, form, lines = {call.step: call for _, call in own}, ChatForm(), []
        for model, call in own:
            metadata = {
                "episode": record.id,
                **{name: getattr(record, name) for name in _FROM_RECORD},
                "model": model,
                "step": call.step,
                "last_in_step": call is last[call.step],
                "step_error": errors.get(call.step) or "",
                "inexact": call.inexact,
            }
            lines.append(self._line(call, form.of(call) | {"metadata": metadata}))
        self.inexact += sum(bool(call.inexact) for _, call in own)
        self.other_models.update(model or "no name" for model, _ in made if model not in wanted)
        return lines

    def _agents_models(self, record: Record, asked: Sequence[str]) -> Sequence[str]:
        """Which of the names in an episode's requests stand for the agent's own model."""
        if self.asked_model is not None:
            wanted = [self.asked_model]
        elif record.model:
            name = Spec.parse(record.model).name
            wanted = [name, name.partition("/")[2] or name]
        else:
            named = [model for model in asked if model]
            wanted = (named or [""]) if len(named) < 2 else []
        if asked and not set(wanted) & set(asked):
            raise InputError(
                f"its requests name {', '.join(map(repr, asked))}. Say which model is the agent's "
                "own with --asked-model"
            )
        return wanted

    def _line(self, call: WholeCall, line: dict[str, Any]) -> bytes:
        if call.inexact and not self.allow_inexact:
            raise InputError(
                f"it is a replay, and {call.inexact}. Export the run that recorded it, or add "
                "--allow-inexact"
            )
        for message in line["messages"] if self.join_text else ():
            parts = message["content"]
            if isinstance(parts, list) and all(part["type"] == "text" for part in parts):
                message["content"] = "\n\n".join(part["text"] for part in parts)
        try:
            text = json.dumps(line, ensure_ascii=False, allow_nan=False)
            # Some readers end a line at these characters too.
            for end in "\x85\u2028\u2029":
                text = text.replace(end, f"\\u{ord(end):04x}")
            return f"{text}\n".encode()
        except ValueError:
            raise InputError("a message is not valid Unicode, or a number not valid JSON") from None
