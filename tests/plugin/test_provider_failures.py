"""A provider's failures cost the agent neither time nor score."""

import threading
from collections import Counter

from tests.support.model_server import HANG, HANG_UP, Fault, ModelServer
from tests.support.site import Site

TESTS = """
import asyncio, contextlib, threading
import httpx2, openai, pytest
from pytest_webagent import Task

def body(name):
    return {"model": "m", "messages": [{"role": "user", "content": name}]}

def post(name):
    timeout = 1.1 if name.startswith("silent") else 60
    response = CLIENT.post(URL + "/chat/completions", json=body(name), timeout=timeout)
    return response.raise_for_status().json()["choices"][0]["message"]["content"]

CLIENT = httpx2.Client()
SDK = openai.OpenAI(base_url=URL, api_key="dummy").chat.completions

class OurModel:
    def __init__(self, model):
        self.model = model

    async def act(self, observation):
        return (await self.model.complete("silent twice")).text

class OwnSdk:
    def act(self, observation):
        return SDK.create(**body("rate limited")).choices[0].message.content

class Driving:
    async def run(self, task, page):
        while True:
            with contextlib.suppress(httpx2.HTTPError):
                await asyncio.to_thread(post, "silent twice, driving")
                return "ok"

class GivesUp:
    def act(self, observation):
        with contextlib.suppress(Exception):
            return post("silent")
        return "report_infeasible('no model')"

class StopsWaiting:
    def __init__(self, model):
        self.model = model

    async def act(self, observation):
        with contextlib.suppress(Exception):
            return (await asyncio.wait_for(self.model.complete("silent"), 0.2)).text
        return "nonsense"

class NeverStops:
    def act(self, observation):
        while True:
            with contextlib.suppress(Exception):
                return post("broken")
            threading.Event().wait(0.05)

class Raises:
    def act(self, observation):
        return post("reset")

class SlowModel:
    def act(self, observation):
        return post("slow")

class SlowAgent:
    async def act(self, observation):
        with contextlib.suppress(Exception):
            post("broken once")
        post("broken once")
        await asyncio.Event().wait()

class FailingTool:
    def act(self, observation):
        CLIENT.post(URL + "/search", json={"query": "the price of a mug"})
        return "report_infeasible('no results')"

@pytest.mark.parametrize("agent", [OurModel, OwnSdk, Driving, GivesUp, StopsWaiting, NeverStops,
                                   Raises, SlowModel, SlowAgent, FailingTool])
def test_it(webagent, agent):
    task = Task("Say ok", PAGE, id=agent.__name__, check=lambda episode: episode.answer == "ok")
    assert webagent.run(task, agent=agent).passed
"""


def test_only_the_agents_own_time_and_failures_count_against_it(project):
    asked = Counter()

    def answer(request):
        name = request.text
        asked[name] += 1
        if name == "silent" or (name.startswith("silent twice") and asked[name] <= 2):
            return HANG
        if name == "rate limited" and asked[name] == 1:
            return Fault(429, headers={"retry-after": 2.1})
        if name in ("broken", "") or (name == "broken once" and asked[name] == 1):
            return Fault(500, "the server is down")
        if name == "slow":
            threading.Event().wait(2.1)
        return HANG_UP if name == "reset" else "send_msg_to_user('ok')"

    with Site() as site, ModelServer(answer, any_api=True) as server:
        project.write(test_it=f"URL, PAGE = {server.url!r}, {site.page('/', 'Hi')!r}\n{TESTS}")
        result = project.run(
            "--webagent-model=openai/m,timeout=1.1",
            f"--webagent-base-url={server.url}",
            "--webagent-timeout=2",
            "--webagent-retries=0",
            "--webagent-record=once",
        )
    assert {each["task"]: (each["outcome"], each["ending"]) for each in result.episodes} == {
        **dict.fromkeys(("OurModel", "OwnSdk", "Driving"), ("passed", "answered")),
        **dict.fromkeys(("GivesUp", "StopsWaiting", "NeverStops", "Raises"), ("error", "provider")),
        **dict.fromkeys(("SlowModel", "SlowAgent"), ("failed", "timeout")),
        "FailingTool": ("failed", "infeasible"),
    }
    assert "the server is down" in result.text
    assert len(list(project.path.glob("cassettes/*/*.yaml"))) == 6


def test_a_refused_key_stops_the_run_even_if_the_agent_catches_it(project):
    project.write(
        agents="""
        class Quiet:
            def __init__(self, model):
                self.model = model

            def act(self, observation):
                try:
                    return self.model.complete_sync("Hi").text
                except Exception:
                    return "report_infeasible('no model')"
        """
    )
    with ModelServer(lambda request: Fault(401, "this key is revoked")) as server:
        result = project.miniwob(
            "click-test,focus-text",
            "--webagent-agent=agents:Quiet",
            "--webagent-model=openai/m",
            f"--webagent-base-url={server.url}",
        )
    assert (result.ret, result.episode["ending"], len(server.requests)) == (1, "provider", 1)
