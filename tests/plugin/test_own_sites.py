"""Whole pytest runs on a user's own site."""

import re

from tests.support.model_server import Answer, ModelServer
from tests.support.site import Site

SETTINGS = """
import os, pytest
from PIL import Image
from pytest_webagent import Task

class Uploader:
    def act(self, observation):
        if observation.step == 0:
            assert observation.goal_images[0].data.startswith(b"\\x89PNG")
            return f"upload_file({observation.elements[-1].id!r}, 'a.png')"
        return "send_msg_to_user('done')"

class Quitter:
    def act(self, observation):
        return "report_infeasible('no')"

@pytest.fixture
def task(tmp_path):
    url, stages = os.environ["SITE"], []
    Image.new("RGB", (2, 2)).save(picture := tmp_path / "a.png")
    async def teardown(page):
        stages.append(page.url)
    yield Task(
        "Upload it", url,
        storage_state={"cookies": [{"name": "who", "value": "ada", "url": url}]},
        headers={"X-Team": "blue"}, viewport=(500, 400), locale="de-DE", timezone="Asia/Tokyo",
        clock="2031-05-06T09:00", files=[picture], goal_images=[picture],
        setup=lambda: stages.append("set-up"), teardown=teardown,
        check={"script": "document.querySelector('input').files[0].name === 'a.png'"},
    )
    assert stages == ["set-up", url]

SEEN = "who=ada blue 500x400 de-DE Asia/Tokyo 6.5.2031, 09:00:00"

def test_sync(webagent, task):
    episode = webagent.run(task, agent=Uploader)
    assert (episode.passed, episode.text) == (True, SEEN)

@pytest.mark.asyncio
async def test_async(webagent, task):
    episode = await webagent.arun(task, agent=Uploader)
    assert (episode.passed, episode.text) == (True, SEEN)

@pytest.fixture
def pin():
    return os.environ["PIN"]

def test_pytest_would_show_a_secret(webagent, pin):
    print(pin)
    assert webagent.run(
        Task("Stop", os.environ["SITE"], secrets={"pin": pin}), agent=Quitter
    ).answer == pin

def test_fails_by_its_assert(webagent, task):
    assert webagent.run(task, agent=Uploader).answer == "other"
"""
REPORT = """<script>document.write([`${innerWidth}x${innerHeight}`, navigator.language,
  Intl.DateTimeFormat().resolvedOptions().timeZone, new Date().toLocaleString()].join(" "))
</script><input type=file>"""
REPORTS = ["--junitxml=junit.xml", "--alluredir=allure", "--showlocals"]


def files_with(pattern, project):
    """The run's terminal output is among the project's files."""
    files = (path for path in project.path.rglob("*") if path.is_file())
    return [path for path in files if re.search(pattern, path.read_bytes())]


def test_every_setting_holds_and_failures_keep_a_trace_and_video(project, monkeypatch):
    project.write(test_settings=SETTINGS)
    with Site() as site:
        url = site.page("/", lambda r: f"{r.headers['Cookie']} {r.headers['X-Team']} {REPORT}")
        monkeypatch.setenv("SITE", url)
        monkeypatch.setenv("PIN", "Zq7-9w")
        options = ["--webagent-tracing=on-failure", "--webagent-video=on-failure", *REPORTS]
        result = project.run(*options, plugins=["allure_pytest"])
    result.assert_outcomes(passed=2, failed=2)
    assert "assert None == '{{pin}}'" in result.text
    assert files_with(b"Zq7-9w", project) == []
    for episode in (each for each in result.episodes if "secret" not in each["id"]):
        kept = {path.name for path in (result.folder / episode["trace"]).iterdir()}
        failed = "fails" in episode["id"]
        assert episode["outcome"] == ("failed" if failed else "passed")
        assert ("trace.zip" in kept, "video.webm" in kept) == (failed, failed)


TASKS = """
base_url: ${SITE}
defaults:
  secrets:
    pin: ${PIN}
tasks:
  - {id: in, goal: Sign in, check: {text: "Hello {{pin}}", judge: It is signed in}}
  - {id: wrong, goal: Sign in, check: {text: {h1: Goodbye}, url: /b, script: "!location.search"}}
  - {id: later, goal: Sign in, requires: wrong}
"""


def reply(request):
    if "Criterion" in request.text:
        return Answer("It is.\nVERDICT: PASS", input_tokens=7000)
    page = request.text.rpartition("Page:")[2]
    if "Hello" in page:
        return "send_msg_to_user('done')"
    return "press('4', 'Enter')" if "value=" in page else "fill('4', '{{pin}}')"


def test_a_secret_is_nowhere_and_a_replay_needs_no_site_model_or_judge(project, monkeypatch):
    (project.path / "own.yaml").write_text(TASKS)
    common = ["--webagent-benchmark=own.yaml", "--webagent-har", "--webagent-cassettes=tapes"]
    with Site() as site, ModelServer(reply) as server:
        site.page("/in", lambda request: f"<h1>Hello {request.query['u']}</h1>")
        monkeypatch.setenv("SITE", site.page("/", "<form action=/in><input name=u></form>"))
        monkeypatch.setenv("PIN", "Zq7/x 9w")
        monkeypatch.setenv("OPENAI_API_KEY", "dummy")
        live = project.run(
            *common,
            *REPORTS,
            *("--webagent-record=once", "--webagent-tracing=on", "--webagent-video=on"),
            f"--webagent-model=openai/gpt-4o,base_url={server.url}",
            f"--webagent-judge-model=openai/gpt-4o,base_url={server.url}",
            plugins=["allure_pytest"],
        )
    assert [e["outcome"] for e in live.episodes] == ["passed", "skipped", "failed"], live.text
    assert site.requests[1].query == {"u": "Zq7/x 9w"}
    assert "expected 'Goodbye' in h1, found 'Hello {{pin}}'" in live.text
    assert "keeps no Playwright trace or video of a task with secrets" in live.text
    kinds = {path.suffix for path in project.path.rglob("*")}
    assert kinds & {".har", ".xml", ".jpg", ".zip", ".webm"} == {".har", ".xml", ".jpg"}
    assert files_with(b"Zq7[/%]", project) == []
    assert "Zq7" not in "".join(request.text for request in server.requests)
    passed = live.episodes[0]
    assert passed["input_tokens"] == 300
    assert passed["judge_cost"] > passed["cost"] > 0

    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("PIN", "any-value-1")
    with Site() as unused:
        monkeypatch.setenv("SITE", unused.url())
        again = project.run(*common)
    facts = ("id", "outcome", "digest", "judge_cost")
    assert [[e[k] for k in facts] for e in again.episodes] == [
        [e[k] for k in facts] for e in live.episodes
    ], again.text
    assert unused.requests == []
