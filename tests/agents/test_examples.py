import os
import re
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.support.model_server import Answer, Fault, ModelServer

EXAMPLES = Path(__file__).parents[2] / "examples"
BROWSER_USE_PYTHON = os.environ.get("BROWSER_USE_PYTHON")


def test_the_custom_action(project):
    shutil.copy(EXAMPLES / "custom-action" / "test_custom_action.py", project.path)
    project.run().assert_outcomes(passed=1)


def log_in(request):
    state = request.text.rpartition("<browser_state>")[2]
    values = re.findall(r'(?:username|password) "(\w+)"', request.text)[-2:]
    *fields, button = map(int, re.findall(r"\[(\d+)\]<(?:input|button)", state))
    if f"Typed '{values[0]}'" in request.text:
        actions = [{"click": {"index": button}}]
    else:
        actions = [{"input": {"index": i, "text": v}} for i, v in zip(fields, values, strict=True)]
    notes = dict.fromkeys(["thinking", "evaluation_previous_goal", "memory", "next_goal"], "Next")
    return Answer(calls=[("respond", {**notes, "action": actions})])


@pytest.mark.skipif(not BROWSER_USE_PYTHON, reason="see examples/browser-use/README.md")
def test_browser_use_solves_replays_and_reports_an_outage(project, monkeypatch):
    monkeypatch.setattr(sys, "executable", BROWSER_USE_PYTHON)
    shutil.copy(EXAMPLES / "browser-use" / "adapter.py", project.path)
    agent = ["--webagent-agent=adapter:BrowserUse", "--webagent-model=openai/m"]
    # A forked run would be this Python, which has no browser-use.
    run = partial(project.miniwob, "login-user", *agent, fresh=True)
    with ModelServer(log_in) as server:
        live = run(f"--webagent-base-url={server.url}")
    assert [live.episode[key] for key in ("outcome", "steps", "input_tokens")] == ["passed", 2, 200]
    assert "value=" in live.trace(live.episode)["steps"][1]["observation"]["tree"]

    replay = run(f"--webagent-cassettes={live.folder}")
    assert (replay.ret, replay.episode["digest"]) == (0, live.episode["digest"])

    with ModelServer(lambda _: Fault(401)) as server:
        denied = run(f"--webagent-base-url={server.url}")
    assert denied.episode["ending"] == "provider"
