import asyncio
import json
import urllib.request
from functools import partial

import pytest

from pytest_webagent import Task
from pytest_webagent.benchmarks.miniwob.task import MiniWoBTask
from pytest_webagent.browser.pages.launch import debuggable_page
from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.support.browsing import scripted
from tests.support.episodes import counting, play
from tests.support.model_server import ModelServer
from tests.support.site import Site

PAGE = "<button onclick='n.textContent++'>Add</button><p id=n>0</p>"


class NoBudget:
    limit = None

    def spend(self, dollars): ...

    def check(self): ...


@pytest.fixture
def call_log(tmp_path):
    return lambda mode: CallLog(partial(Cassette, tmp_path / "a.yaml", mode), NoBudget())


@pytest.fixture
def server():
    with ModelServer(lambda request: f"seen {request.text}") as server:
        yield server


@pytest.fixture
def model(server):
    with load_model(Spec("openai/m"), base_url=server.url) as model:
        yield model


def ask_blocking(server, text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    headers = {"content-type": "application/json"}
    request = urllib.request.Request(f"{server.url}/chat/completions", body, headers)
    urllib.request.urlopen(request).close()


async def test_each_model_call_is_a_step_and_replays(launcher, site, server, model, call_log):
    async def run(task, page):
        for _ in range(3):
            await model.complete(await page.inner_text("#n"))
            await page.click("button")
        return 3

    task = Task("Add three", site.page("/", PAGE), check=lambda episode: episode.answer == "3")
    live = await play(task, run, launcher=launcher, call_log=call_log("rewrite"))
    assert (live.ending, live.passed, live.usage.input_tokens) == ("answered", True, 300)
    assert [step.reply for step in live.steps] == ["seen 0", "seen 1", "seen 2"]
    assert all(f"'{n}'" in step.observation.tree for n, step in enumerate(live.steps))
    assert [call.step for call in live.calls] == [0, 1, 2]
    replay = await play(task, run, launcher=launcher, call_log=call_log("none"))
    assert (replay.digest, replay.passed, len(server.requests)) == (live.digest, True, 3)


@pytest.mark.parametrize("client", ["async", "in a thread", "blocking the loop"])
async def test_the_step_limit_stops_the_next_call(launcher, site, server, model, call_log, client):
    async def run(task, page):
        while True:
            if client == "async":
                await model.complete("Go on")
            elif client == "in a thread":
                await asyncio.to_thread(ask_blocking, server, "Go on")
            else:
                ask_blocking(server, "Go on")
            await page.click("button")

    task, limits = Task("Add", site.page("/", PAGE)), {"max_steps": 3}
    episode = await play(task, run, launcher=launcher, call_log=call_log("rewrite"), limits=limits)
    assert (episode.ending, len(episode.steps), len(server.requests)) == ("max_steps", 3, 3)
    assert episode.text.endswith("3")
    assert [call.step for call in episode.calls] == [0, 1, 2]


async def test_miniwob_has_its_goal_and_its_timers_run(launcher, server, model, call_log):
    task, goals = MiniWoBTask.of("click-collapsible", 0), []

    async def run(task, page):
        goals.append(task.goal)
        await model.complete("First")
        await page.click("h3")
        await page.wait_for_function("$('.ui-accordion-content:visible:not(:animated)').length")
        await page.evaluate("new Promise(resolve => setTimeout(resolve, 20))")
        await page.click("#subbtn")
        await model.complete("The page has ended the task, so this is never sent")

    episode = await play(task, run, launcher=launcher, call_log=call_log("rewrite"))
    assert (episode.ending, episode.passed, len(server.requests)) == ("done", True, 1)
    assert goals == [(await play(task, scripted([]), launcher=launcher)).goal] != [""]


async def test_a_second_try_does_not_change_miniwobs_verdict(launcher):
    async def run(task, page):
        for selector in ("#subbtn", "h3", "#subbtn"):
            await page.click(selector)

    episode = await play(MiniWoBTask.of("click-collapsible", 0), run, launcher=launcher)
    assert (episode.ending, episode.outcome) == ("done", "failed")


async def test_the_clock_and_dialogs_and_no_sight_of_the_check(launcher, site):
    async def run(task, page):
        assert task.check is None
        dismissed = await page.evaluate("confirm('Sure?')")
        page.once("dialog", lambda dialog: dialog.accept())
        return dismissed, *await page.evaluate("[confirm('Sure?'), new Date().getFullYear()]")

    task = Task("", site.page("/", PAGE), clock="2031-05-06T12:00", check=lambda _: True)
    assert (await play(task, run, launcher=launcher)).answer == "(False, True, 2031)"


async def test_no_secret_comes_back_in_the_answer(launcher, site):
    async def run(task, page):
        return f"I typed {task.secrets['pin']}"

    task = Task("Type {{pin}}", site.page("/", PAGE), secrets={"pin": "opensesame"})
    assert (await play(task, run, launcher=launcher)).answer == "I typed {{pin}}"


async def test_a_hang_is_graded_and_a_crash_is_not(launcher, site):
    async def hangs(task, page):
        await asyncio.Event().wait()

    async def crashes(task, page):
        await page.evaluate("nothing()")

    task = Task("", site.page("/", PAGE), check=lambda _: True)
    episode = await play(task, hangs, launcher=launcher, limits={"timeout": 0.1})
    assert (episode.ending, episode.passed) == ("timeout", True)
    episode = await play(task, crashes, launcher=launcher)
    assert (episode.ending, len(episode.steps)) == ("agent_crash", 1)


async def test_what_cannot_hold_for_it_is_refused(launcher, site):
    class Approvals(Guard):
        async def before_action(self, *_): ...

    async def run(task, page): ...

    async def over_cdp(task, page, cdp_url): ...

    task = Task("", site.page("/", PAGE))
    with pytest.raises(InputError, match="Approvals must see each action"):
        await play(task, run, launcher=launcher, guards=[Approvals()])
    with pytest.raises(InputError, match="no page"):
        await play(counting(), run)
    with pytest.raises(InputError, match="cdp_url"):
        await play(task, over_cdp, launcher=launcher)


async def test_a_cdp_client_finds_the_page_its_cookies_and_its_fence(launcher, site):
    with Site("localhost") as other:
        outside = other.page("/", "Outside")

        class Agent:
            async def run(self, task, page, cdp_url):
                assert cdp_url.startswith("ws://127.0.0.1:")
                browser = await (await launcher.browser()).browser_type.connect_over_cdp(cdp_url)
                [theirs] = browser.contexts[0].pages
                await theirs.click("button")
                await theirs.evaluate(
                    "url => fetch(url, {mode: 'no-cors'}).catch(() => {})", outside
                )
                tab = await browser.contexts[0].new_page()
                await tab.goto(task.url)
                cookie = await tab.evaluate("document.cookie")
                await tab.close()
                await browser.close()
                return cookie

        state = {"cookies": [{"name": "user", "value": "ada", "url": site.origin}], "origins": []}
        task = Task("", site.page("/", PAGE), storage_state=state, allowed_hosts=[site.host])
        plan = Plan(
            task=task, make_agent=Agent, agent_is_async=True, driving="cdp", limits=Limits()
        )
        episode = await run_episode(plan, debuggable_page(launcher, plan.context_options))
    assert (episode.ending, episode.answer) == ("answered", "user=ada"), episode.detail
    assert episode.text.endswith("1")
    assert other.requests == []
