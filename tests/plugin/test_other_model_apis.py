"""Calls to APIs that have no adapter here are counted, priced and held to the cost limit."""

import pytest

from tests.support.model_server import ModelServer, Raw

AGENTS = """
import httpx2

CLIENT = httpx2.Client(base_url=URL)
GEMINI = "/v1beta/models/gemini-2.5-flash:generateContent"

class Gemini:
    def act(self, observation):
        CLIENT.post("/search", json={"query": "where is the button"})
        CLIENT.post(GEMINI, json={"contents": [{"parts": [{"text": observation.goal}]}]})
        return f"scroll(0, {observation.step + 1})"

class HomeMade:
    def act(self, observation):
        CLIENT.post("/brain", json={"page": observation.tree})
        return f"scroll(0, {observation.step + 1})"

class Driving:
    async def run(self, task, page):
        async with httpx2.AsyncClient(base_url=URL) as client:
            while True:
                await client.post("/v1/embeddings", json={"model": "e", "input": "Hi"})
                await client.post(GEMINI, json={"contents": "Hi"})
"""
REPLY = {
    "candidates": [{"content": {"parts": [{"text": "Scroll."}]}}],
    "usageMetadata": {"promptTokenCount": 20_000, "candidatesTokenCount": 100},
}
COST = 20_000 * 0.3e-6 + 100 * 2.5e-6


@pytest.fixture
def server(project):
    def answer(request):
        return Raw(REPLY if "gemini" in request.path else {"result": "ok"})

    with ModelServer(answer, any_api=True) as server:
        project.write(agents=f"URL = {server.url!r}\n{AGENTS}")
        yield server


def test_the_cost_limit_stops_calls_to_an_unknown_api(project, server):
    def run(agent):
        agent = f"--webagent-agent=agents:{agent}"
        return project.miniwob("click-test", agent, "--webagent-max-cost=0.01")

    priced = run("Gemini")
    assert (priced.ret, priced.episode["ending"], priced.episode["live_calls"]) == (1, "budget", 2)
    assert priced.episode["cost"] == pytest.approx(2 * COST)
    [call] = priced.trace(priced.episode)["steps"][0]["calls"]
    assert (call["prompt"], call["reply"]) == ("[user]\nClick the button.", "Scroll.")

    server.requests.clear()
    unpriced = run("HomeMade")
    assert (unpriced.ret, unpriced.episode["ending"], len(server.requests)) == (1, "budget", 1)
    assert (unpriced.episode["live_calls"], unpriced.episode["cost"]) == (1, None)
    assert "$0.00" not in unpriced.text


def test_each_generation_is_a_step_of_a_self_driving_agent_and_replays(project, server):
    options = ("click-test", "--webagent-agent=agents:Driving", "--webagent-max-steps=2")
    live = project.miniwob(*options, "--webagent-timeout=5").episode
    assert (live["ending"], live["steps"], live["live_calls"]) == ("max_steps", 2, 4)
    replay = project.miniwob(*options, "--webagent-cassettes=run1").episode
    assert (replay["ending"], replay["replayed_calls"], replay["live_calls"]) == ("max_steps", 4, 0)


def test_a_model_with_no_price_is_never_called_under_a_cost_limit(project, server):
    result = project.miniwob(
        "click-test",
        "--webagent-model=openai/unlisted",
        f"--webagent-base-url={server.url}",
        "--webagent-max-cost=1",
    )
    assert (result.ret, server.requests) == (1, [])
    assert "openai/unlisted,input_price=1,output_price=4" in result.text
