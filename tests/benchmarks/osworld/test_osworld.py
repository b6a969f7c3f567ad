"""Against a stand-in for desktop-env. No virtual machine is run."""

import ast
import inspect
import json
import sys
from pathlib import Path

import pytest

from pytest_webagent.benchmarks.osworld import VERSION, OSWorld, machine
from pytest_webagent.benchmarks.osworld.inputs import KEYS
from pytest_webagent.benchmarks.wheels import Wheel
from pytest_webagent.core.errors import InputError
from pytest_webagent.memory import site_of
from tests.support import episodes
from tests.support.episodes import ScriptedModel

STAND_IN = Path(episodes.__file__).with_name("desktop")
REAL = Wheel(
    "desktop-env",
    VERSION,
    "302831c776141a6710cbe8805c7ee67b27362c06be782765ee21ad3bd340f594",
    ("desktop_env/desktop_env.py", "desktop_env/controllers/python.py", "desktop_env/actions.py"),
)
NO_WAITS = {"start_wait": 0, "action_wait": 0, "grade_wait": 0}
SAVE = ("click('2')\nkeyboard_type('a<b')", "click('3')", "send_msg_to_user('Saved')")


def example(func="exact_match", config=(), **rules):
    sources = {"result": {"type": "vm_file"}, "expected": {"type": "rule", "rules": rules}}
    evaluator = {"func": func, **sources}
    return {"snapshot": "os", "instruction": "Save a<b", "config": config, "evaluator": evaluator}


EXAMPLES = {
    "save": example(expected="a<b"),
    "impossible": example() | {"evaluator": {"func": "infeasible"}},
    "near": example("fuzzy_match", score=0.9),
    "unscored": example("fuzzy_match", score=None),
    "unready": example(config=[{"type": "launch", "parameters": {}}]),
    "newer": example("check_novelty"),
}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(STAND_IN))
    monkeypatch.setenv("PYTEST_WEBAGENT_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "OSWorld" / "evaluation_examples"
    (folder / "examples" / "os").mkdir(parents=True)
    for name, config in EXAMPLES.items():
        (folder / "examples" / "os" / f"{name}.json").write_text(json.dumps({"id": name, **config}))
    (folder / "test_all.json").write_text(json.dumps({"os": list(EXAMPLES)}))
    (folder / "test_small.json").write_text(json.dumps({"os": ["save", "impossible"]}))
    return folder.parent


@pytest.fixture
def osworld(clone):
    made = []

    def make(**settings):
        made.append(OSWorld(str(clone), **{"python": sys.executable, **NO_WAITS, **settings}))
        return made[-1]

    yield make
    for each in made:
        each._machine._worker.stop()


def calls(clone):
    return [json.loads(line) for line in (clone / "calls.jsonl").read_text().splitlines()]


async def play(benchmark, name, *replies):
    class Agent:
        needs_screenshot = True

        async def act(self, observation):
            return replies[min(observation.step, len(replies) - 1)]

    return await episodes.play(*benchmark.tasks([f"os.{name}"], None), Agent)


def test_each_domain_is_a_site_of_its_own_to_the_memory(osworld):
    [task] = osworld().tasks(["os.save"], None)
    assert site_of(task.url).endswith("//os.osworld.invalid")


async def test_the_agent_sees_the_screen_and_what_shows_of_the_tree(osworld):
    episode = await play(osworld(), "save", *SAVE)

    assert (episode.outcome, episode.goal, episode.limits.max_steps) == ("passed", "Save a<b", 15)
    assert episode.final.tree.splitlines() == [
        "Desktop 'Notes'",
        "\t[1] window 'Notes'",
        "\t\t[2] textbox '' value='a<b'",
        "\t\t[3] button 'Save'",
        "\t\t[4] button 'Undo', disabled=True",
        "\t\t[5] slider 'Zoom' value='1.5'",
    ]
    assert episode.final.elements[1].box == (0, 50, 320, 150)
    assert episode.final.screenshot.startswith(b"\xff\xd8")
    assert (await play(osworld(tree=False), "save", SAVE[-1])).final.tree == "Desktop ''"


async def test_the_evaluator_decides_and_one_machine_serves_every_episode(osworld, clone):
    benchmark, give_up = osworld(), "report_infeasible('No')"
    for name, replies, expected in [
        ("save", SAVE, ("passed", 1)),
        ("save", SAVE[-1:], ("failed", 0)),
        ("save", (*SAVE[:2], give_up), ("failed", 0)),
        ("impossible", (give_up,), ("passed", 1)),
        ("impossible", SAVE[-1:], ("failed", 0)),
        ("near", SAVE[-1:], ("failed", 0.9)),
    ]:
        episode = await play(benchmark, name, *replies)
        assert (episode.outcome, episode.reward) == expected
        assert episode.verdict.partial_credit
    assert [method for _, method, *_ in calls(clone)].count("__init__") == 1


async def test_our_agents_work_unchanged(osworld):
    [task] = osworld().tasks(["os.save"], None)
    for agent in ("basic", "generic", "vision"):
        model = ScriptedModel(*(f"<action>{each}</action>" for each in "\n".join(SAVE).split("\n")))
        assert (await episodes.play(task, agent, model=model)).passed
        assert "[3] button 'Save'" in model.text


@pytest.mark.parametrize(
    ("name", "reply", "ending", "detail"),
    [
        ("save", "keyboard_type('die')", "worker_crash", "exit code 9"),
        ("save", "keyboard_type('hang')", "worker_crash", "took more than"),
        ("save", "keyboard_type('unplug')", "site", "gave no screenshot"),
        ("unready", SAVE[-1], "site", "Setup step 1 failed"),
        ("unscored", SAVE[-1], "grader", "TypeError"),
    ],
)
async def test_a_fault_costs_one_episode(osworld, monkeypatch, name, reply, ending, detail):
    benchmark = osworld()
    with monkeypatch.context() as patch:
        if "hang" in reply:
            patch.setattr(machine, "STEP_SECONDS", 2)
        episode = await play(benchmark, name, reply)
    assert (episode.ending, episode.fatal) == (ending, False)
    assert detail in episode.detail
    assert (await play(benchmark, "save", *SAVE)).passed


async def test_a_machine_that_cannot_be_had_stops_the_run(osworld, tmp_path):
    episode = await play(osworld(provider="aws"), "save", *SAVE)
    assert episode.fatal
    assert "aws did not start the virtual machine (RuntimeError: no credentials)" in episode.detail

    (vm := tmp_path / "Ubuntu.vmx").touch()
    assert (await play(osworld(provider="vmware", vm=str(vm)), "save", *SAVE)).passed
    episode = await play(osworld(provider="vmware", vm=str(vm)), "save", *SAVE)
    assert episode.fatal
    assert "Ubuntu.vmx is in use" in episode.detail


def test_what_is_missing_is_said_before_the_run(osworld, clone, monkeypatch):
    def check(benchmark, name="save"):
        benchmark.check_sites(benchmark.tasks([f"os.{name}"], None))

    check(osworld())
    for data in (None, str(clone.parent)):
        with pytest.raises(InputError, match="git clone"):
            check(OSWorld(data))
    with pytest.raises(InputError, match=r"`webagent setup osworld,data=CLONE`.*_OSWORLD_PYTHON"):
        check(osworld(python=None))
    with pytest.raises(InputError, match=r"no metrics\.check_novelty.*osworld/os\.newer"):
        check(osworld(), "newer")
    with pytest.raises(InputError, match="does not exist"):
        osworld(vm="nowhere.qcow2")
    monkeypatch.delenv("PYTHONPATH")
    with pytest.raises(InputError, match="No module named 'desktop_env'"):
        check(osworld())


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("test_all.json", {"os": ["../save"]}, "test_all.json is not a list of tasks"),
        ("examples/os/save.json", {**example(), "id": "../up"}, "save.json: its id must be"),
        ("examples/os/save.json", {"id": "a", "instruction": "Do"}, "no evaluator"),
    ],
)
def test_a_bad_file_is_named(clone, file, content, message):
    (clone / "evaluation_examples" / file).write_text(json.dumps(content))
    benchmark = OSWorld(str(clone))
    with pytest.raises(InputError, match=message):
        benchmark.tasks(benchmark.splits["all"], None)


def _signature(function):
    """From the source alone: the real package cannot be imported without torch."""
    Parameter, arguments = inspect.Parameter, function.args
    assert not any((arguments.vararg, arguments.kwarg, arguments.kwonlyargs))
    required = len(arguments.args) - len(arguments.defaults)
    defaults = [Parameter.empty] * required + arguments.defaults
    return inspect.Signature(
        Parameter(each.arg, Parameter.POSITIONAL_OR_KEYWORD, default=default)
        for each, default in zip(arguments.args, defaults, strict=True)
    )


async def test_each_call_fits_the_real_packages_signatures(osworld, clone):
    try:
        REAL.fetch()
    except InputError as error:
        if "could not download" not in str(error):
            raise
        pytest.skip(str(error))
    nodes = [n for path in REAL.folder.glob("*.py") for n in ast.walk(ast.parse(path.read_bytes()))]
    methods = {
        (node.name, each.name): each
        for node in nodes
        if isinstance(node, ast.ClassDef)
        for each in node.body
        if isinstance(each, ast.FunctionDef)
    }
    benchmark = osworld()
    await play(benchmark, "save", *SAVE)
    benchmark._machine._worker.stop()

    for owner, method, args, kwargs in calls(clone):
        _signature(methods[owner, method]).bind("self", *args, **kwargs)
    assert {method for _, method, *_ in calls(clone)} == {
        *("__init__", "reset", "step", "evaluate", "close"),
        *("get_screenshot", "get_accessibility_tree"),
    }
    assigned = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}
    assert {"self.is_environment_used", "self.controller"} <= set(assigned)
    assert set(KEYS.values()) <= set(ast.literal_eval(assigned["KEYBOARD_KEYS"]))


def test_a_right_agent_passes_and_a_wrong_one_fails_with_no_browser(project, clone, monkeypatch):
    monkeypatch.setenv("PYTEST_WEBAGENT_OSWORLD_PYTHON", sys.executable)
    project.write(
        agents=f"""
        class Right:
            def act(self, observation):
                return {SAVE!r}[observation.step]

        class Wrong:
            def act(self, observation):
                return "send_msg_to_user('Saved')"
        """
    )
    result = project.run(
        "--webagent-benchmark=osworld,start_wait=0,action_wait=0,grade_wait=0",
        f"--webagent-data={clone}",
        "--webagent-split=small",
        "--webagent-tasks=os.s*",
        "--webagent-agent=agents:Right",
        "--webagent-agent=agents:Wrong",
        "--webagent-browser=/no/such/browser",
    )

    outcomes = {each["agent"]: each["outcome"] for each in result.episodes}
    assert outcomes == {"agents:Right": "passed", "agents:Wrong": "failed"}
    assert calls(clone)[-1][1] == "close"
