import json
from functools import partial

import pytest

from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import Task
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.registry import find_agent
from tests.support.bridge import PYTHON, needs_browsergym
from tests.support.episodes import counting, play
from tests.support.model_server import ModelServer
from tests.support.site import Site

KEY = "sk-dummy-0123456789"
AGENTS = r"""
import dataclasses, json, os, re, urllib.request
from browsergym.core.action.highlevel import HighLevelActionSet
from browsergym.core.action.python import PythonActionSet
from browsergym.experiments import AbstractAgentArgs, Agent

class Asking(Agent):
    def __init__(self, action_set):
        self.action_set, self.key = action_set, os.environ["OPENAI_API_KEY"]

    def get_action(self, obs):
        parts = [obs["goal"], obs["axtree_txt"], obs["pruned_html"], *self.action_set.action_set]
        body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": "\n".join(parts)}]}
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        reply = json.load(urllib.request.urlopen(request))
        return reply["choices"][0]["message"]["content"], {"think": "I asked"}

@dataclasses.dataclass
class AskingArgs(AbstractAgentArgs):
    def set_benchmark(self, benchmark, demo_mode):
        self.actions = benchmark.high_level_action_set_args

    def make_agent(self):
        return Asking(self.actions.make_action_set())

ASKING = AskingArgs()

class Obedient(Agent):
    "Its goal is a list of actions, in which <Name> stands for an id. Its thought is what it saw."

    def get_action(self, obs):
        action = json.loads(obs["goal"].partition("\n")[0])[int(obs["elapsed_time"][0])]
        if action == "die":
            os._exit(9)
        bid = lambda name: re.search(rf"\[(\w+)\] \w+ '{name[1]}'", obs["axtree_txt"])[1]
        keys = ("axtree_txt", "pruned_html", "last_action", "last_action_error", "goal")
        seen = {key: obs[key] for key in keys} | {"shape": obs["screenshot"].shape}
        return action and re.sub(r"<(\w+)>", bid, action), {"think": json.dumps(seen)}

class Coder(Obedient):
    action_set = PythonActionSet()
"""
PAGE = """<title>Form</title><script></script><input aria-label=Name><button disabled>Off</button>
<iframe srcdoc="<button onclick='top.document.title = confirm(1)'>Inner</button>"></iframe>
<label><input type=checkbox>Agree</label>"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    (folder / "gym_agents.py").write_text(AGENTS)
    return folder


def agent(name, root):
    return find_agent(f"agentlab:gym_agents:{name},python={PYTHON}", [root])


def seen_in(episode):
    return [json.loads(step.thought) for step in episode.steps]


def answer(request):
    assert "keyboard_type" in request.text  # The benchmark's actions, not the default ones.
    assert "select_option" not in request.text
    return f"click('{request.text.partition('[')[2].partition(']')[0]}')"


@needs_browsergym
def test_a_bridged_agent_on_a_bridged_task(project, monkeypatch):
    project.write(gym_agents=AGENTS)
    monkeypatch.setenv("PYTEST_WEBAGENT_BROWSERGYM_PYTHON", PYTHON)
    with ModelServer(answer, key=KEY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        result = project.run(
            "--webagent-benchmark=browsergym:miniwob.click-test",
            "--webagent-agent=agentlab:gym_agents:ASKING",
        )
    assert (result.ret, result.episode["outcome"]) == (0, "passed"), result.text
    assert result.episode["cost"] == pytest.approx(100 * 0.15e-6 + 10 * 0.6e-6)
    [cassette] = result.folder.glob("cassettes/*/*.yaml")
    assert KEY not in cassette.read_text()


@needs_browsergym
async def test_its_calls_replay_with_the_server_stopped(launcher, root, tmp_path, monkeypatch):
    async def run(name, mode):
        cassette = partial(Cassette, tmp_path / "cassette.yaml", mode)
        call_log = CallLog(cassette, Spend(tmp_path, None))
        task = MiniWoBTask.of(name, 0)
        return await play(task, agent("ASKING", root), launcher=launcher, call_log=call_log)

    with ModelServer(answer, key=KEY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        live = await run("click-test", "once")
    monkeypatch.setenv("OPENAI_API_KEY", "replay")
    other, replay = await run("click-button", "none"), await run("click-test", "none")
    assert (live.passed, replay.passed, other.ending) == (True, True, "cassette_miss")
    assert (replay.digest, replay.usage) == (live.digest, live.usage)
    assert [call.live for call in (*live.calls, *replay.calls)] == [True, False]


@needs_browsergym
async def test_it_reads_and_names_elements_as_in_browsergym(launcher, root):
    goal = ["click('<Off>')", "click('1234')", "fill('<Name>', 'Ada')", "click('<Inner>')"]
    goal += ["click('<OK>')", "__import__('os')", None]
    with Site() as site:
        task = Task(json.dumps(goal), site.page("/", PAGE), viewport=(300, 200))
        episode = await play(task, agent("Obedient", root), launcher=launcher)
    assert (episode.ending, episode.final.title) == ("unparsable", "true"), episode.detail
    first, disabled, absent, filled, dialog = seen_in(episode)[:5]
    assert "\t[5] textbox 'Name'\n\t[6] button 'Off', disabled=True" in first["axtree_txt"]
    assert "[a3] button 'Inner'" in first["axtree_txt"]
    assert "StaticText 'Agree'" in first["axtree_txt"]  # Only a tree built with its marks has it.
    assert first["shape"] == [200, 300, 3]
    assert (disabled["last_action"], disabled["last_action_error"][:12]) == (
        "click('6')",
        "element 6 is",
    )
    assert "no element with the id '1234'" in absent["last_action_error"]
    assert '<input aria-label="Name" bid="5" value="Ada"/>' in filled["pruned_html"]
    assert "[ok] button 'OK'" in dialog["axtree_txt"]
    assert episode.steps[5].actions == ()
    assert "select_option" in episode.limits.actions  # Its own set, which no benchmark narrows.


@needs_browsergym
async def test_it_never_sees_a_secret(launcher, root):
    goal = json.dumps(["fill('<Name>', '{{word}}')", "send_msg_to_user('done')"])
    with Site() as site:
        task = Task(goal, site.page("/", PAGE), secrets={"word": "swordfish"})
        episode = await play(task, agent("Obedient", root), launcher=launcher)
    _, after = seen_in(episode)
    assert "value='{{word}}'" in after["axtree_txt"]
    assert 'value="{{word}}"' in after["pruned_html"]
    assert "swordfish" not in json.dumps(after)


@needs_browsergym
async def test_a_crash_or_a_death_costs_one_episode(root):
    async def run(*goal):
        task = counting()
        task.counter.open = lambda: _returning(json.dumps(goal))
        return await play(task, agent("Obedient", root))

    crashed, died = await run("click('<Absent>')"), await run("die")
    assert (crashed.ending, died.ending) == ("agent_crash", "worker_crash")
    assert "gym_agents.py" in crashed.detail
    assert (await run("click('add')", "send_msg_to_user('1')")).text == "1"


async def _returning(value):
    return value


@needs_browsergym
async def test_a_wrong_key_stops_the_run_at_once(root, monkeypatch):
    with ModelServer(key=KEY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "wrong-0123456789")
        episode = await play(counting(), agent("ASKING", root))
    assert (episode.ending, episode.fatal) == ("provider", True), episode.detail
    assert "status 401" in episode.detail
    assert "0123456789" not in episode.detail


@needs_browsergym
@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("", "name a bridged agent as agentlab:module:ARGS"),
        (":absent:ARGS", "No module named 'absent'.*`webagent setup agentlab`"),
        (":gym_agents:Coder", "PythonActionSet are code to execute"),
    ],
)
def test_bad_input(root, path, message):
    with pytest.raises(InputError, match=message):
        find_agent(f"agentlab{path},python={PYTHON}", [root]).check(None)


def test_a_missing_environment_gives_the_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="`webagent setup agentlab`"):
        find_agent("agentlab:mine:ARGS").check(None)
