import io
import json
import zipfile

import pytest
from PIL import Image

from pytest_webagent import Action
from pytest_webagent.benchmarks.weblinx import WebLINX, scoring
from pytest_webagent.cli import main
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.memory import Memory
from tests.support.browsing import find
from tests.support.episodes import ScriptedModel, play
from tests.support.weblinx import HOME, NEWS, as_on_the_hub, stored_page, turn, write

TURNS = [
    turn("say", speaker="instructor", utterance="Find a blue mug"),
    turn("say", speaker="navigator", utterance="Sure, one moment"),
    turn("load", url="https://www.shop.test/mugs/blue"),
    turn("textinput", uid="query", value="blue mug"),
    turn("submit", uid="go"),
    turn("scroll", x=0, y=300),
    turn("tabcreate", tab=NEWS),
    turn("tabswitch", origin=NEWS["id"], target=HOME["id"]),
    turn("tabremove", target=NEWS["id"]),
    turn("hover", uid="price") | {"zoom": 2.0},
    turn("click", uid="help") | {"has_full_snapshot": False, "axtree_path": None},
]
RIGHT = {
    1: "send_msg_to_user('Sure, one moment')",
    2: "goto('https://shop.test/mugs/blue')",
    3: "fill('query', 'blue mug')",
    4: "click('go')",
    5: "scroll(0, 300)",
    6: "new_tab()",
    7: "tab_focus(70)",
    8: "tab_close()",
    9: "hover('price')",
}


@pytest.fixture(scope="module")
async def files(chromium):
    splits = {"train": {"teach": TURNS[:2]}, "test_iid": {"mugs": TURNS}}
    return as_on_the_hub(splits, await stored_page(chromium))


@pytest.fixture
def data(files, tmp_path, monkeypatch):
    monkeypatch.delenv("BROWSERGYM_WEBLINX_CACHE_DIR", raising=False)
    return write(tmp_path / "data", files)


def step(data, number, **settings):
    [task] = WebLINX(str(data), **settings).tasks([f"mugs.{number}"], None)
    return task


def replying(reply):
    class Agent:
        needs_screenshot = True

        async def act(self, observation):
            return reply

    return Agent


async def seen_at(data, number, **options):
    return (await play(step(data, number), replying("noop()"), **options)).steps[0].observation


def test_the_tasks_are_the_navigators_steps_that_have_a_page(data):
    assert WebLINX(str(data)).splits == {"test": [f"mugs.{n}" for n in RIGHT], "train": ["teach.1"]}
    assert next(iter(WebLINX(str(data / "metadata.json")).splits)) == "test"


async def test_the_memory_does_not_give_a_step_away_through_a_later_ones_goal(data, tmp_path):
    memory = Memory(tmp_path / "memory.db")
    assert "Sure, one moment" in (await seen_at(data, 2, memory=memory)).goal
    assert "Sure, one moment" not in (await seen_at(data, 1, memory=memory)).goal
    assert memory.sites() == {}


async def test_the_tree_follows_the_recorded_boxes_and_not_the_snapshots_layout(data):
    seen = await seen_at(data, 4)

    assert seen.tree.splitlines() == [
        "RootWebArea 'Mug shop', url='https://shop.test/', scrollable='down'",
        "\t[h1] heading 'Mugs'",
        "\t[query] textbox 'Search' value='cup'",
        "\t[go] button 'Find'",
        "\t[size] combobox 'Size' value='Small'",
        "\t\t[small] option 'Small', selected=True",
        "\t[p] paragraph ''",
        "\t\tStaticText 'From'",
        "\t\t[price] StaticText '4 euros'",
        "\t[opened] StaticText 'Opened by a script'",
        "\t[help] link 'Help', url='/help'",
    ]
    assert (find(seen, "Find").box.width, find(seen, "Find").visible) == (200, True)
    assert not find(seen, "Help").visible
    assert '<button bid="go">Find</button>' in seen.html
    picture = Image.open(io.BytesIO(seen.screenshot))
    assert (picture.format, picture.size) == ("JPEG", (1280, 720))
    assert find(await seen_at(data, 9), "Find").box.width == 400
    assert "Help" not in (await seen_at(data, 4, limits={"viewport_only": True})).tree


async def test_the_agent_knows_the_past_and_nothing_of_the_step_itself(data):
    assert (await seen_at(data, 5)).goal.splitlines() == [
        "user: Find a blue mug",
        "assistant: Sure, one moment",
        'assistant: goto(url="https://www.shop.test/mugs/blue")',
        'assistant: fill(bid="query", value="blue mug")',
        'assistant: click(bid="go")',
    ]
    shop, news = HOME["url"], NEWS["url"]
    tabs = {n: [(t.url, t.active) for t in (await seen_at(data, n)).tabs] for n in (6, 7, 9)}
    assert tabs == {6: [(shop, True)], 7: [(shop, False), (news, True)], 9: [(shop, True)]}


@pytest.mark.parametrize(
    ("number", "action", "reward", "strict", "upstream"),
    [
        (4, Action("click", "query"), 0, False, False),
        (4, Action("click", "nowhere"), 0, False, False),
        (4, Action("click", "menu"), 0, False, False),
        (4, Action("hover", "go"), 1, False, True),
        (4, Action("report_infeasible", "no"), 0, False, False),
        (3, Action("fill", "go", "blue mug"), 0, False, False),
        (3, Action("fill", "query", "xyz"), 0, False, False),
        (2, Action("goto", "http://shop.test/mugs"), 0.8, True, True),
        (5, Action("scroll", 50, 340), 0.3, False, False),
        (6, Action("tab_close"), 0, False, False),
        (7, Action("tab_focus", 0), 0, True, False),
        (7, Action("tab_focus", 1), 0, False, False),
        (7, Action("tab_focus", -2), 0, False, False),
    ],
)
def test_rewards_and_verdicts(data, number, action, reward, strict, upstream):
    verdict = step(data, number).verdict_on(action)
    assert verdict.reward == pytest.approx(reward, abs=0.01)
    assert (verdict.passed, verdict.upstream_passed) == (strict, upstream)
    assert verdict.partial_credit


def test_the_pass_mark_is_a_setting(data):
    assert step(data, 5, pass_mark=0.1).verdict_on(Action("scroll", 0, 390)).passed  # 1 - 0.9
    with pytest.raises(InputError, match="pass_mark must be above 0"):
        WebLINX(pass_mark=0)


@pytest.mark.parametrize("reply", ["I don't know", "click('go')\nclick('go')", "dblclick('go')"])
async def test_a_reply_that_is_not_one_allowed_action_scores_nothing(data, reply):
    episode = await play(step(data, 4), replying(reply))
    assert (episode.outcome, episode.reward, len(episode.steps)) == ("failed", 0, 1)


@pytest.mark.parametrize("agent", ["basic", "generic", "vision"])
async def test_our_agents_work_unchanged(data, agent):
    model = ScriptedModel("<action>click('go')</action>")
    assert (await play(step(data, 4), agent, model=model)).passed
    assert "[go] button 'Find'" in model.text


async def test_an_unpacked_demonstration_is_read_and_a_broken_file_is_named(data):
    archive = data / "demonstrations_zip" / "mugs.zip"
    zipfile.ZipFile(archive).extractall(folder := data / "demonstrations" / "mugs")
    archive.write_bytes(b"cut short")
    assert (await play(step(data, 4), replying(RIGHT[4]))).passed

    async def error():
        episode = await play(step(data, 4), replying(RIGHT[4]))
        assert episode.ending == "site"
        return episode.detail

    (tree := folder / "axtrees" / "page-0-0.json").write_text("{}")
    assert "weblinx/mugs.4 are not in WebLINX's format" in await error()
    tree.write_text("{")
    assert "mugs/axtrees/page-0-0.json is not JSON" in await error()
    tree.unlink()
    assert "has no axtrees/page-0-0.json" in await error()
    folder.rename(data / "elsewhere")
    assert "cannot be read from" in await error()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"intent": "dance"}, "step 4 of mugs: its intent must be one of"),
        ({"args": {}}, "its args have no uid"),
        ({"is_task": "false"}, 'its is_task is "false"'),
        ({"html_path": "mugs/../../metadata.json"}, "its html_path must be a path inside"),
    ],
)
def test_bad_metadata_is_refused_by_step(data, change, message):
    content = json.loads((path := data / "metadata.json").read_text())
    content["test_iid"]["mugs"]["4"] |= change
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        step(data, 4)


def test_what_is_missing_is_said_before_the_run(data, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=rf"no metadata\.json in .*{setting('data')}"):
        step(tmp_path, 4)
    (data / "demonstrations_zip" / "mugs.zip").unlink()
    with pytest.raises(InputError, match="no demonstrations/mugs or"):
        WebLINX(str(data)).check_sites([step(data, 4)])
    monkeypatch.setattr(scoring, "VERSION", "0.0.1")
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[weblinx\]'"):
        WebLINX(str(data)).check_sites([])


def test_the_hub_is_asked_only_for_what_is_needed(files, data, hub, capsys, monkeypatch):
    hub.datasets = {"McGill-NLP/weblinx-browsergym": files}
    monkeypatch.setenv("BROWSERGYM_WEBLINX_CACHE_DIR", str(data))
    assert main(["setup", "weblinx"]) == 0
    assert hub.downloads == []

    monkeypatch.delenv("BROWSERGYM_WEBLINX_CACHE_DIR")
    assert main(["setup", "weblinx"]) == 0
    assert "Tasks by split: test 9, train 1" in capsys.readouterr().out
    benchmark = WebLINX()
    benchmark.check_sites(tasks := benchmark.tasks(["mugs.4", "teach.1"], None))
    assert hub.downloads == [
        "metadata.json",
        *(f"demonstrations_zip/{n}.zip" for n in ("mugs", "teach")),
    ]
    assert tasks[0].verdict_on(Action("click", "go")).passed


def test_a_right_agent_passes_and_a_wrong_one_fails_with_no_browser(project, data):
    project.write(
        agents=f"""
        class Right:
            def act(self, observation):
                return {RIGHT!r}[len(observation.goal.splitlines())]

        class Wrong:
            def act(self, observation):
                return "click('h1')"
        """,
        test_marked="""
        import pytest

        @pytest.mark.asyncio
        @pytest.mark.webagent_benchmark("weblinx", tasks="mugs.4", agent="agents:Right")
        async def test_step(webagent, webagent_task):
            assert (await webagent.arun(webagent_task)).passed
        """,
    )
    result = project.run(
        "test_marked.py",
        "--webagent-benchmark=weblinx",
        f"--webagent-data={data}",
        "--webagent-agent=agents:Right",
        "--webagent-agent=agents:Wrong",
        "--webagent-browser=/no/such/browser",
    )

    result.assert_outcomes(passed=10, failed=9)
    rewards = {(each["agent"], round(each["reward"], 1)) for each in result.episodes}
    assert rewards == {("agents:Right", 1), ("agents:Wrong", 0)}
    assert "click('h1') scores 0.00 against click(bid=\"go\")" in result.text
