"""An episode as a trajectory in Harbor's Agent Trajectory Interchange Format (ATIF)."""

import ast
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_webagent.core.actions import DEFINITIONS
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.model import Usage
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.calls import file_in
from pytest_webagent.results.record import Record, has_known_usage

SCHEMA_VERSION = "ATIF-v1.7"
TRAJECTORY_FILE = "trajectory.json"
Json = dict[str, Any]
_NOTES = (
    "Each observation is the page as the harness saw it, and each tool call is a browser action. "
    "They are not the model's prompt and raw tool calls. No metric includes a judge's calls."
)
_FROM_RECORD = (
    *("task", "seed", "benchmark", "outcome", "ending", "detail", "reason", "reward", "answer"),
    *("replay", "drifted", "limits"),
)


def trajectory_files(run: StoredRun, record: Record) -> dict[str, bytes]:
    """An episode's trajectory.json and the screenshots that it refers to, by relative path."""
    folder, trace = run.folder(record), run.trace(record)
    if folder is None or trace is None:
        raise InputError("its trace is not in the run folder")
    files: dict[str, bytes] = {}
    observations = [*(step["observation"] for step in trace["steps"]), trace["final"]]
    pages = [_page(each, folder, files) for each in observations]
    steps: list[Json] = [{"source": "user", "message": trace["goal"]}]
    if pages[0]:
        opened = {"results": pages[0]}
        steps.append({"source": "system", "message": "The task began.", "observation": opened})
    for number, step in enumerate(trace["steps"]):
        steps.append(_agents_step(number, step, pages[number + 1], scripted=record.scripted))
    if unfinished := [call for call in trace["calls"] if not call["judge"]]:
        message = "\n".join(call["reply"] for call in unfinished)
        steps.append({"source": "agent", "message": message, **_usage(unfinished)})
    versions = run.manifest.get("versions") or {}
    totals = {
        "total_prompt_tokens": record.input_tokens,
        "total_completion_tokens": record.output_tokens,
        "total_cached_tokens": record.cached_tokens,
        "total_cost_usd": record.cost,
    }
    trajectory = {
        "schema_version": SCHEMA_VERSION,
        "session_id": f"{run.manifest.get('started', '')}|{record.id}",
        "trajectory_id": record.id,
        "agent": {
            "name": record.agent,
            "version": (run.manifest.get("git") or {}).get("commit") or "unknown",
            "model_name": record.model,
            "extra": {"scripted": record.scripted, "versions": versions},
        },
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, start=1)],
        "notes": _NOTES,
        "final_metrics": {**(totals if has_known_usage(record) else {}), "total_steps": len(steps)},
        "extra": {name: getattr(record, name) for name in _FROM_RECORD},
    }
    text = json.dumps(trajectory, indent=1, ensure_ascii=False)
    # A page's text can hold half of a surrogate pair, which a strict reader of JSON refuses.
    return files | {TRAJECTORY_FILE: text.encode(errors="replace")}


def _agents_step(number: int, step: Json, page: list[Json], *, scripted: bool) -> Json:
    """One turn of the agent, with the error and the page that followed it."""
    calls = [
        {"tool_call_id": f"call_{number}_{index}", **_function(action)}
        for index, action in enumerate(step["actions"])
    ]
    last = {"source_call_id": calls[-1]["tool_call_id"]} if calls else {}
    error = [{"content": step["error"], "extra": {"is_error": True}}] if step["error"] else []
    results = [result | last for result in (*error, *page)]
    usage = _usage(step["calls"]) if step["calls"] else {"llm_call_count": 0 if scripted else None}
    return {
        "source": "agent",
        "message": step["reply"],
        "reasoning_content": None if scripted else step["thought"] or None,
        "tool_calls": calls or None,
        "observation": {"results": results} if results else None,
        **usage,
        "extra": {"step": number},
    }


def _function(action: str) -> Json:
    """An action's name and arguments. A trace does not name a custom action's required ones."""
    call = ast.parse(action, mode="eval").body
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
        raise TypeError(action)
    values = [ast.literal_eval(value) for value in call.args]
    arguments: Json = {"args": values} if values else {}
    if definition := DEFINITIONS.get(call.func.id):
        arguments = dict(zip(definition.signature.parameters, values, strict=False))
    arguments |= {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    return {"function_name": call.func.id, "arguments": arguments}


def _usage(calls: Sequence[Mapping[str, Any]]) -> Json:
    usage = sum((Usage(**call["usage"]) for call in calls), Usage())
    metrics = {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "cached_tokens": usage.cache_read_tokens,
        "cost_usd": usage.cost,
    }
    return {"llm_call_count": len(calls), "metrics": metrics}


def _page(observation: Json | None, folder: Path, files: dict[str, bytes]) -> list[Json]:
    """A page as a list of one result, or of none. Its screenshot is added to `files`."""
    if observation is None:
        return []
    content: list[Json] = [{"type": "text", "text": observation["tree"]}]
    if name := observation["screenshot"]:
        file = file_in(folder, name)
        files[path := f"images/{file.name}"] = file.read_bytes()
        content.append({"type": "image", "source": {"media_type": "image/jpeg", "path": path}})
    about = {name: observation[name] for name in ("url", "title", "tabs")}
    return [{"content": content, "extra": about}]
