import json
from collections import Counter
from dataclasses import asdict

import pytest

from pytest_webagent.benchmarks.grading.evidence import EVIDENCE_FILE, Evidence, NeedsLiveSite
from pytest_webagent.benchmarks.mind2web_live import KeyNodeTask, Mind2WebLive
from pytest_webagent.benchmarks.mind2web_live.key_nodes import KeyNode, site_of
from pytest_webagent.core.errors import EpisodeStop, InputError, setting
from tests.support.episodes import ScriptedModel, play
from tests.support.shared import shared_data

_SHOP = """<form action=/found><input name=q id=q aria-label=Search>
<select id=year aria-label=Year><option>Any<option value=y18>2018</select>
<button type=button id=off disabled>Save</button>
<button id=go><b><span>Go</span></b></button></form>"""


def node(function, reference, **more):
    content = {"reference_answer": reference, "netloc": "127", **more}
    return {"match_function_name": f"{function}_match", "content": content}


@pytest.fixture
def task_of(tmp_path, site):
    def task_of(*nodes):
        row = {"index": 0, "task": "Find mugs", "reference_task_length": 9, "evaluation": nodes}
        (tmp_path / "tasks.json").write_text(json.dumps([row]))
        benchmark = Mind2WebLive(str(tmp_path / "tasks.json"), site.page("/", _SHOP))
        return benchmark.tasks(["0"], None)[0]

    return task_of


def doing(*script):
    """Each line may name an element's id as {Name} and its centre as {Name_at}."""

    class Agent:
        async def act(self, seen):
            ids = {e.name: repr(e.id) for e in seen.elements}
            ids |= {f"{e.name}_at": str(e.box.center)[1:-1] for e in seen.elements if e.box}
            return [*script, "send_msg_to_user('Done')"][seen.step].format(**ids)

    return Agent


def test_the_published_test_tasks_are_read():
    benchmark = Mind2WebLive(str(shared_data("mind2web_live")))
    tasks = benchmark.tasks(benchmark.splits["test"], None)
    assert (len(tasks), sum(task.key_nodes for task in tasks)) == (104, 443)
    rules = Counter(each["rule"] for task in tasks for each in task.config["nodes"])
    assert rules == {"included": 258, "exact": 163, "semantic": 22}
    assert [task.default_limits.max_steps for task in tasks[:1]] == [12]


@pytest.mark.parametrize(
    ("rule", "key", "reference", "met"),
    [
        ("included", "", "shop.test/a b#top", True),
        ("included", "", "q=", False),
        ("included", "q", "mug", True),
        ("exact", "q", "red mug", True),
        ("exact", "q", "cup", False),
        ("exact", "page", "", False),
    ],
)
def test_a_url_is_compared_by_its_path_or_one_parameter(rule, key, reference, met):
    trail = [{"url": "http://shop.test/a%20b?q=red+mug&q=cup#top"}, {"url": "about:blank"}]
    assert KeyNode("url", rule, reference, key).is_met(trail) is met


def test_a_site_is_the_first_word_of_its_host():
    hosts = ("www.shop.test", "shop.test:80", "jobs.shop.test", "localhost")
    assert [site_of(f"http://{host}/") for host in hosts] == ["shop", "shop", "jobs", ""]


async def test_the_episode_ends_when_every_node_is_reached(task_of, launcher):
    task = task_of(
        node("element_value_exactly", "mug", path="#q "),
        node("element_path_exactly", "#year >option:nth-child(2)"),
        node("element_value_exactly", "2018", path="#year"),
        node("element_path_exactly", "#go span"),
        node("url_exactly", "mug", key="q"),
    )
    script = ("fill({Search}, 'mug')", "select_option({Year}, 'y18')", "click({Go})")
    right = await play(task, doing(*script), launcher=launcher)
    assert (right.passed, right.ending, len(right.steps)) == (True, "done", 3)

    script = ("mouse_click({Search_at})", "keyboard_type('mug')", "mouse_click({Go_at})")
    partly = await play(task, doing(*script), launcher=launcher, limits={"actions": "all"})
    assert (partly.passed, partly.reward) == (False, 0.6)
    assert partly.verdict.reason.startswith("3 of 5 key nodes were reached. Missed: element path")


async def test_only_upstream_counts_an_action_that_failed(task_of, launcher):
    task = task_of(node("element_path_exactly", "#off"))
    verdict = (await play(task, doing("click({Save})"), launcher=launcher)).verdict
    assert (verdict.passed, verdict.upstream_passed, verdict.reward) == (False, True, 1)


async def test_a_judge_can_be_asked_later_from_the_stored_history(task_of, launcher, tmp_path):
    task = task_of(node("url_semantic", "Is it a cup?", key="q"), node("url_included", "/found"))

    class Driver:
        async def run(self, task, page):
            await page.goto(f"{task.url}found?q=mug")

    episode = await play(task, Driver, launcher=launcher)
    assert (episode.ending, setting("judge_model", "provider/name") in episode.detail) == (
        "grader",
        True,
    )
    (tmp_path / EVIDENCE_FILE).write_bytes(episode.attachments[EVIDENCE_FILE])
    evidence, judge = Evidence.read(tmp_path), ScriptedModel("Not SCORE: 1.\n**Score:** 0.5")
    verdict = await KeyNodeTask.score(evidence, judge)
    assert (verdict.passed, verdict.reward, len(judge.prompts)) == (False, 0.75, 1)
    assert (await KeyNodeTask.score(evidence, None)).reward == 0.75
    with pytest.raises(EpisodeStop, match="ends in no verdict"):
        await KeyNodeTask.score(Evidence.read(tmp_path), ScriptedModel("SCORE: 10"))
    with pytest.raises(EpisodeStop, match="two that conflict"):
        await KeyNodeTask.score(Evidence.read(tmp_path), ScriptedModel("SCORE: 0\nIt is\nSCORE: 1"))
    structured = ScriptedModel('{"reason": "It says\\nSCORE: 1", "score": 0.5}')
    assert (await KeyNodeTask.score(Evidence.read(tmp_path), structured)).reward == 0.75
    evidence.config["nodes"] = [asdict(KeyNode("element_path", "exact", "#go", path="#go"))]
    with pytest.raises(NeedsLiveSite):
        await KeyNodeTask.score(evidence, None)


def test_a_bad_key_node_is_named(task_of):
    with pytest.raises(InputError, match=r"entry 1: unknown match function.*url_exactly_match"):
        task_of(node("url_exact", "x"))
    with pytest.raises(InputError, match="has no netloc"):
        task_of(node("element_path_exactly", "#go", netloc=None))
    with pytest.raises(InputError, match="evaluation must be a list"):
        task_of()
