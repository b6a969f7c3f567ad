"""The server in this process, with a scripted agent in a real browser."""

import asyncio
import json
import os
import socket
from pathlib import Path

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitResult, ErrorData

from pytest_webagent.assistant.mcp import calls
from pytest_webagent.assistant.mcp.jobs import Jobs
from pytest_webagent.assistant.mcp.server import server_for
from pytest_webagent.assistant.settings import read_settings
from pytest_webagent.cli import main, mcp
from pytest_webagent.core.actions import Action
from pytest_webagent.core.agent import Decision
from pytest_webagent.results.folder import RunFolder

YES = ElicitResult(action="accept", content={"approve": True})


def obedient(observation):
    verb, _, rest = observation.goal.partition(" ")
    if verb == "Buy" and observation.step < int(rest):
        return Action("click", observation.elements[-1].id)
    if verb == "Wait":
        return Action("noop", 1)
    if verb == "Fail":
        return Action("report_infeasible", "no")
    return Decision(Action("send_msg_to_user", rest), thought="half a pair: \ud83d")


def connect(answers=None, mode="auto", **settings):
    async def answer(*_):
        return answers.pop(0)

    server = server_for(Jobs(read_settings({"agent": obedient, "memory": False, **settings})))
    return Client(server, mode=mode, elicitation_callback=None if answers is None else answer)


async def run(client, goal, **more):
    return (await client.call_tool("web_agent_run", {"goal": goal, **more})).structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(f"web_agent_{tool}", arguments)
    assert result.is_error
    return result.content[0].text


async def test_the_arguments_have_web_agents_names(shop):
    async with connect() as client:
        tools = (await client.list_tools()).tools
        templates = (await client.list_resource_templates()).resource_templates
    assert {tool.name: list(tool.input_schema["properties"]) for tool in tools} == {
        "web_agent_run": ["goal", "url", "max_steps", "capability_hint"],
        "web_agent_run_chain": ["spec", "max_total_wallclock_s", "capability_hint"],
        "web_agent_get_replay": ["task_id"],
        "web_agent_query_memory": ["domain", "limit"],
    }
    uris = [template.uri_template for template in templates]
    assert uris == ["webagent://replay/{id}", "webagent://memory/{domain}"]


async def test_each_yes_allows_one_action_and_nothing_else_is_a_yes(shop):
    answers = [YES, YES, ElicitResult(action="accept", content={"approve": False})]
    answers += [ElicitResult(action="cancel", content={"approve": True})]
    answers += [ErrorData(code=-32603, message="no dialog")]
    async with connect(answers, "legacy") as client:
        assert (await run(client, "Buy 2", url=shop.url()))["finished"]
        for _ in range(3):
            assert (await run(client, "Buy 1"))["ending"] == "not_approved"
    assert (shop.paths.count("/order"), answers) == (2, [])


async def test_a_goal_goes_on_over_calls_unless_its_question_is_dropped(shop, monkeypatch):
    buy = {"goal": "Buy 1", "url": shop.url()}
    async with connect([YES, YES]) as client:

        def call(**more):
            return client.session.call_tool("web_agent_run", buy, allow_input_required=True, **more)

        asked = await call()
        result = await run(client, "Buy 2")
        late = await call(request_state=asked.request_state, input_responses={"approve": YES})
        assert "no longer awaited" in late.content[0].text

        monkeypatch.setattr(calls, "ANSWER_SECONDS", 0)
        asked = await call()
        await client.call_tool("web_agent_query_memory", {"domain": "a.test"})
        late = await call(request_state=asked.request_state, input_responses={"approve": YES})
        assert "no longer awaited" in late.content[0].text
    endings = [record.ending for record in RunFolder(Path(result["run"])).attempts()]
    assert endings == ["cancelled", "answered", "cancelled"]
    assert shop.paths.count("/order") == 2


async def test_chains_queues_replays_and_a_client_that_cannot_ask(shop, monkeypatch):
    spec = {
        "nodes": [
            {"id": "b", "goal": "Say ${a.result} euros", "inputs": {"n": 2}, "depends_on": ["a"]},
            {"id": "a", "goal": "Say 12", "url": shop.url()},
        ]
    }
    text = """
        nodes:
          - {id: c, goal: Fail, on_failure: continue}
          - {id: d, goal: "Say ${c.result}", on_failure: continue}
          - {id: e, goal: Buy 1, depends_on: [c]}
          - {id: f, goal: Say no more}
    """
    news = []

    async def note(progress, total, message):
        news.append(message)

    monkeypatch.setattr(calls, "QUIET_SECONDS", 0.01)
    async with connect() as client:
        first, second = await asyncio.gather(
            client.call_tool("web_agent_run_chain", {"spec": spec}),
            client.call_tool("web_agent_run_chain", {"spec": text}, progress_callback=note),
        )
        assert (first.is_error, second.is_error) == (False, True)
        answers = [each["answer"] for each in first.structured_content["results"]]
        assert answers == ["12", "12 euros\nn: 2"]
        results = second.structured_content["results"]
        assert [each["ending"] for each in results] == ["infeasible", None, "not_approved", None]
        assert "This client cannot ask" in results[2]["detail"]
        assert "--approve=pay" in results[2]["detail"]
        assert news[:2] == ["Waiting for an earlier goal", "Still at work"]
        assert "Starting e" in news

        assert (await run(client, "Wait", max_steps=1))["ending"] == "max_steps"

    async with connect() as later:

        async def replay_of(wanted):
            found = await later.call_tool("web_agent_get_replay", {"task_id": wanted})
            return found.structured_content

        assert (await replay_of(""))["goal"] == "Wait"
        assert (await replay_of(results[1]["replay_id"]))["outcome"] == "skipped"
        replay = await replay_of(first.structured_content["results"][0]["replay_id"])
        [step] = replay["history"]
        assert (step["url"], step["thought"]) == (shop.url(), "half a pair: ?")
        assert "Say 12" in Path(replay["html_path"]).read_text()
        beyond = replay["replay_id"] + "0"
        assert f"unknown replay id {beyond!r}" in await refusal(later, "get_replay", task_id=beyond)


def chain(*nodes):
    return {"spec": {"nodes": [{"goal": "Say hello", **node} for node in nodes]}}


async def test_the_client_reads_what_is_wrong_with_its_input(shop, tmp_path):
    cases = [
        ("run", {"goal": "Go", "url": "file:///notes.txt"}, "not 'file:///notes.txt'"),
        ("run", {"goal": " "}, "not empty"),
        ("run", {"goal": "Go", "max_steps": 0}, "max_steps must be 1 or more, not 0"),
        ("run_chain", chain({"id": "a", "url": "ftp://x"}), "in a: url must"),
        ("run_chain", chain({"id": "a", "depends_on": ["z"]}), "unknown goal 'z'"),
        ("run_chain", chain({"id": "a", "depends_on": ["a"]}), "cycle: a -> a"),
        ("run_chain", chain({"id": "a"}, {"id": "a"}), "of its own, not 'a'"),
        ("run_chain", chain({"id": "a", "on_failure": "retry"}), "0.on_failure"),
        ("run_chain", chain({"id": "a", "dependson": []}), "dependson"),
        ("run_chain", chain({"id": "a"}) | {"max_total_wallclock_s": 0}, "greater than 0"),
        ("run_chain", {"spec": "chain.yaml"}, "not a path"),
        ("run_chain", {"spec": "nodes: [a"}, "this is not YAML"),
        ("get_replay", {"task_id": ""}, "there is no run in"),
        ("get_replay", {"task_id": "nothing.1"}, "unknown replay id 'nothing.1'"),
        ("get_replay", {"task_id": "../x.1"}, "'../x.1' is not a replay id"),
        ("get_replay", {"task_id": "...1"}, "'...1' is not a replay id"),
        ("get_replay", {"task_id": str(tmp_path)}, f"{str(tmp_path)!r} is not a replay id"),
        ("query_memory", {"domain": "a b"}, "'a b' is not a site"),
    ]
    async with connect() as client:
        for tool, arguments, expected in cases:
            assert expected in await refusal(client, tool, **arguments)
        for name in ("replay/nothing.1", "replay/../x.1", "replay/..%2Fx.1", "memory/a,b"):
            with pytest.raises(MCPError) as caught:
                await client.read_resource(f"webagent://{name}")
            assert name.partition("/")[2] in str(caught.value)
        empty = await client.call_tool("web_agent_query_memory", {"domain": "https://a.test/x"})
        assert json.loads(empty.content[0].text)["runs"] == []
    assert list(tmp_path.iterdir()) == []


async def test_the_client_reads_what_is_wrong_with_the_servers_settings(shop, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        async with connect(agent="basic", model="openai/gpt-4o", cdp=address) as client:
            assert "OPENAI_API_KEY" in await refusal(client, "run", goal="Go")
            Path(".env").write_text(f"OPENAI_API_KEY=dummy\nOPENAI_BASE_URL={address}\n")
            assert address in await refusal(client, "run", goal="Go")


def test_without_the_extra_the_install_command_is_given(monkeypatch, capsys):
    monkeypatch.setattr(mcp, "find_spec", lambda name: None)
    assert main(["mcp"]) == 2
    assert "pip install 'pytest-webagent[mcp]'" in capsys.readouterr().err
