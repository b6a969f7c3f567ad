import functools
import io
import json
import os
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from tests.support.model_server import ModelServer
from tests.support.reading import HOSTILE, reader
from tests.support.site import Site

TESTS = """
import os

import allure
import pytest
from pytest_webagent import Decision, Task

HOSTILE, URL = {hostile!r}, {url!r}

class Talker:
    def act(self, observation):
        if observation.step == 0:
            return Decision("click('nowhere')", thought=HOSTILE + "\\ud83d" + "long " * 20_000)
        return f"send_msg_to_user({{HOSTILE!r}})"

class Crasher:
    def act(self, observation):
        raise RuntimeError(HOSTILE)

class Killer:
    def act(self, observation):
        os._exit(1)

@allure.feature("Shop")
@allure.parent_suite("Mine")
@allure.title("Buys twice")
@pytest.mark.parametrize("thing", [object()])
def test_twice(webagent, thing):
    with allure.step("My own step"):
        webagent.run(Task(HOSTILE, URL, check=lambda episode: False), agent=Talker)
    webagent.run(Task("Again", URL), agent=Talker)

def test_error(webagent):
    webagent.run(Task("Break", URL), agent=Crasher)

def test_killed(webagent):
    webagent.run(Task("Die", URL), agent=Killer)

def test_ordinary():
    pass
"""


def results_in(folder):
    return [json.loads(path.read_text()) for path in folder.glob("*-result.json")]


def values(result, kind):
    return {each["name"]: each["value"] for each in result.get(kind, ())}


def by_episode(folder):
    """Fails if an episode is there twice."""
    found = {}
    for result in results_in(folder):
        if "episode" in (given := values(result, "parameters")):
            key = "|".join(given[name] for name in ("episode", "agent", "model") if name in given)
            assert key not in found
            found[key] = result
    return found


def attached(folder, holder):
    return {each["name"]: (folder / each["source"]).read_bytes() for each in holder["attachments"]}


async def test_a_parallel_run_with_a_killed_worker(project, subtests, launcher):
    folder = project.path / "allure"
    folder.mkdir()
    (folder / "stale-result.json").write_text("{}")
    with Site() as site, ModelServer(lambda request: "report_infeasible('no')") as model:
        url = site.page("/", "<button>Buy</button>")
        project.write(test_shop=TESTS.format(hostile=HOSTILE, url=url))
        project.write(
            test_suite="""
            import pytest

            @pytest.mark.webagent_benchmark(
                "miniwob", tasks="click-test", seeds=[0, 0], agent=["reference", "basic"],
                model="openai/local",
            )
            def test_click(webagent, webagent_task):
                assert webagent.run(webagent_task).passed
            """
        )
        run = project.run(
            *("-n4", "--alluredir=allure", "--clean-alluredir", "--webagent-retries=0"),
            f"--webagent-base-url={model.url}",
            plugins=["allure_pytest"],
        )
    results = by_episode(folder)
    named = {result["name"]: result for result in results.values()}
    statuses = {"passed": "passed", "failed": "failed", "error": "broken"}

    with subtests.test("each episode is there once, with its own outcome and history"):
        assert len(run.episodes) == 8, run.text
        assert {key: result["status"] for key, result in results.items()} == {
            episode["id"]: statuses[episode["outcome"]] for episode in run.episodes
        }
        assert len({result["historyId"] for result in results_in(folder)}) == 9
        assert len(results_in(folder)) == 9
        assert named["test_killed"]["statusDetails"]["message"].startswith("worker_crash: ")
        assert named["test_error"]["statusDetails"]["message"].startswith("agent_crash: ")

    first, second = (results[key] for key in sorted(results, key=len) if "twice" in key)
    with subtests.test("the user's title, labels and steps stay"):
        assert (first["status"], second["status"]) == ("failed", "passed")
        assert (first["name"], second["name"]) == ("Buys twice", "Buys twice #2")
        for result in (first, second):
            assert values(result, "labels")["feature"] == "Shop"
            assert result["titlePath"][0] == "Mine"
        assert second["steps"][0]["name"] == "My own step"

    with subtests.test("a step for each action, with small attachments that stay text"):
        assert [step["status"] for step in first["steps"]] == ["failed", "passed"]
        files = attached(folder, first["steps"][0])
        assert list(files) == ["thought", "screenshot", "tree", "reply"]
        assert b"button 'Buy'" in files["tree"]
        assert max(map(len, files.values())) < 20_000
        assert Image.open(io.BytesIO(files["screenshot"])).size == (800, 450)
        assert "<img" not in first["descriptionHtml"]
        asked = next(result for key, result in results.items() if "|basic" in key)
        assert asked["titlePath"][:2] == ["miniwob", "basic + openai/local"]
        files = attached(folder, asked["steps"][0])
        assert b"Click the button" in files["prompt"]
        assert files["reply"] == b"report_infeasible('no')"

    with subtests.test("the real command builds a report that Chromium shows"):
        await check_with_the_real_command(project.path, launcher)


async def check_with_the_real_command(path, launcher):
    if not (allure := shutil.which("allure")):
        pytest.skip("the allure command is not installed: npm install -g allure")
    subprocess.run(  # noqa: ASYNC221
        [allure, "generate", "allure", "--config=allure/allurerc.json", "--output=site"],
        cwd=path,
        env={**os.environ, "ALLURE_NO_ANALYTICS": "true"},
        check=True,
    )
    counts = json.loads((path / "site/widgets/statistic.json").read_text())
    assert counts == {"total": 9, "passed": 4, "failed": 3, "broken": 2}  # And so no `retries`.
    handler = functools.partial(SimpleHTTPRequestHandler, directory=path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        home = f"http://127.0.0.1:{server.server_port}/"
        try:
            async with reader(await launcher.browser(), home) as page:
                await page.goto(home)
                await page.get_by_text("100.0% (95% CI 34.2% to 100.0%)").wait_for()
                await page.get_by_text("unknown", exact=True).first.wait_for()
                await page.get_by_text("Buys twice").first.click()
                await page.get_by_text("click('nowhere')").first.wait_for()
                await page.get_by_text("<b>bold</b>").first.wait_for()
                assert await page.evaluate("window.hacked") is None
                await page.goto(f"{home}#categories")
                for category in ("Error: worker_crash", "Failed: infeasible"):
                    await page.get_by_text(category).wait_for()
        finally:
            server.shutdown()


def test_a_known_failure_reads_as_failed_and_history_lines_up(project):
    project.write(
        quitter="""
        class Quitter:
            def act(self, observation):
                return "report_infeasible('no')"
        """
    )
    mine = project.path / "second"
    mine.mkdir()
    (mine / "environment.properties").write_text("Team=Search\n")
    (mine / "categories.json").write_text('[{"name": "Ours"}]')
    common = ("click-test", "--webagent-agent=quitter:Quitter", "--webagent-baseline=base.json")
    plugins = ["allure_pytest"]
    project.miniwob(*common, "--webagent-baseline-update", "--alluredir=first", plugins=plugins)
    run = project.miniwob(*common, "--alluredir=second", plugins=plugins)

    run.assert_outcomes(xfailed=1)
    [before], [after] = results_in(project.path / "first"), results_in(mine)
    assert (after["name"], after["status"]) == ("miniwob/click-test-seed0", "failed")
    for key in ("historyId", "testCaseId", "parameters"):
        assert before[key] == after[key]
    environment = (mine / "environment.properties").read_text().splitlines()
    assert {"Team=Search", "success=0.0% (95% CI 0.0% to 79.3%)"} < set(environment)
    categories = json.loads((mine / "categories.json").read_text())
    assert [category["name"] for category in categories] == ["Ours", "Failed: infeasible"]


def test_a_resumed_run_is_whole_and_a_broken_teardown_shows(project):
    with Site() as site:
        project.write(
            test_two=f"""
            import pytest
            from pytest_webagent import Task

            class Quitter:
                def act(self, observation):
                    return "report_infeasible('no')"

            @pytest.fixture
            def leaky():
                yield
                raise OSError("cannot clean up")

            def test_a(webagent):
                episode = webagent.run(Task("Look", {site.page("/", "hi")!r}), agent=Quitter)
                assert episode.ending == "infeasible"

            def test_b(webagent, leaky):
                test_a(webagent)
            """
        )
        project.run("-k", "test_a", out="run")
        for _ in range(2):  # The second has nothing to run, and must add nothing.
            project.run("--webagent-resume", "--alluredir=a", out="run", plugins=["allure_pytest"])
    found = sorted(
        (r["name"], r["status"], len(r["steps"])) for r in results_in(project.path / "a")
    )
    assert found == [("test_a", "passed", 1), ("test_b", "broken", 1)]
    assert (project.path / "a/environment.properties").read_text().count("success=") == 1
