import base64
import json
from itertools import cycle

import pytest

from pytest_webagent.core.errors import InputError
from tests.support.bridge import bridged, needs_browsergym
from tests.support.browsing import on, scripted
from tests.support.episodes import play
from tests.support.servicenow import ADMIN, UNITS, ServiceNow
from tests.support.shared import shared_data

pytestmark = needs_browsergym
UNITS_GOAL = 'Navigate to the "System > Units" module of the "Performance Analytics" application.'


@pytest.fixture(autouse=True)
def _no_instance(monkeypatch):
    for ending in ("URL", "UNAME", "PWD", "POOL"):
        monkeypatch.delenv(f"SNOW_INSTANCE_{ending}", raising=False)


@pytest.fixture
def instance(monkeypatch):
    with ServiceNow() as site:
        for name, value in site.variables.items():
            monkeypatch.setenv(name, value)
        yield site


def every_task(level):
    benchmark = bridged(f"workarena-{level}")
    return benchmark.tasks(benchmark.splits["all"], None)


@pytest.mark.parametrize(
    ("level", "count", "steps", "actions"),
    [("l1", 330, 15, "workarena"), ("l2", 235, 50, "workarena++"), ("l3", 235, 50, "workarena++")],
)
def test_the_episodes_are_the_standard_ones(level, count, steps, actions):
    tasks = every_task(level)
    assert len(tasks) == count
    assert {(t.default_limits.max_steps, t.default_limits.actions) for t in tasks} == {
        (steps, actions)
    }
    listed = json.loads(shared_data("workarena/curriculum_seed42.json").read_text())
    assert [[task.name, task.seed] for task in tasks] == listed[level]


@pytest.mark.parametrize("name", ["workarena-l1", "browsergym:workarena.*-l2"])
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({}, "set SNOW_INSTANCE_URL, .*_UNAME, .*_PWD.*SNOW_INSTANCE_POOL=huggingface"),
        ({"URL": "http://127.0.0.1:9", "UNAME": "admin"}, r"set SNOW_INSTANCE_PWD\."),
        ({"URL": "dev1", "UNAME": "admin", "PWD": "x"}, "SNOW_INSTANCE_URL must be like https://"),
        ({"POOL": "absent.json"}, "SNOW_INSTANCE_POOL: absent.json is not a file"),
    ],
)
def test_it_refuses_to_start_without_an_instance(monkeypatch, name, variables, message):
    benchmark = bridged(name)
    tasks = benchmark.tasks(benchmark.splits["all"][:1], None)
    for ending, value in variables.items():
        monkeypatch.setenv(f"SNOW_INSTANCE_{ending}", value)
    with pytest.raises(InputError, match=message):
        benchmark.check_sites(tasks)


def test_a_wrong_password_stops_the_run_and_is_not_shown(instance, monkeypatch):
    monkeypatch.setenv("SNOW_INSTANCE_PWD", "not-the-password")
    with pytest.raises(InputError, match="instance cannot be used: HTTPError: 401") as raised:
        bridged("workarena-l1").check_sites(every_task("l1"))
    assert "not-the-password" not in str(raised.value)


@pytest.mark.slow
async def test_upstreams_gated_pool_is_used_on_request(launcher, hub, monkeypatch):
    # The pool's file holds each password XORed with this constant of the package.
    repository, key = "ServiceNow/WorkArena-Instances", b"x3!+-9mi#nhlo%a02$9hna{]"
    password = base64.b64encode(bytes(a ^ b for a, b in zip(ADMIN[1].encode(), cycle(key))))
    monkeypatch.setenv("SNOW_INSTANCE_POOL", "huggingface")
    benchmark = bridged("workarena-l1")
    [task] = benchmark.tasks(["all-menu"], [0])
    with ServiceNow() as site:
        site.links = {"Right": UNITS}
        entries = json.dumps([{"u": site.origin, "p": password.decode()}])
        hub.datasets[repository] = {"instances_v2.json": entries.encode()}
        hub.gated[repository] = "hf_dummy"
        with pytest.raises(InputError, match="granted access to the gated repo"):
            benchmark.check_sites([task])
        monkeypatch.setenv("HF_TOKEN", "hf_dummy")
        benchmark.check_sites([task])
        episode = await play(task, scripted([on("Right")]), launcher=launcher)
    assert episode.passed, episode.detail


async def test_only_the_right_page_ends_a_menu_task_on_the_stand_in(launcher, instance):
    instance.links = {"Right": UNITS, "Wrong": "/elsewhere"}
    [task] = bridged("workarena-l1").tasks(["all-menu"], [0])
    episode = await play(task, scripted([on("Wrong"), on("Right")]), launcher=launcher)
    assert episode.goal == UNITS_GOAL, episode.detail
    assert (episode.passed, episode.ending, len(episode.steps)) == (True, "done", 2)
    assert len(instance.tables["sys_user_has_role"]) == 1
    assert instance.tables["sys_user"] == []  # Upstream's class leaves its user behind.
