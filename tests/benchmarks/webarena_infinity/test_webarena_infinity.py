"""The benchmark on a tiny application in upstream's layout, and on the real ones if they are here.

WEBARENA_INFINITY_CLONE names a clone of upstream for the last test.
"""

import http.client
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_webagent import Ending, EpisodeStop, InputError, Limits
from pytest_webagent.benchmarks.webarena_infinity import COMMIT, WebArenaInfinity
from pytest_webagent.benchmarks.webarena_infinity.server import COOKIE, server
from pytest_webagent.benchmarks.webarena_infinity.verifier import verdict_on
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.cli import main
from tests.benchmarks.webarena_infinity.solutions import SOLUTIONS
from tests.support.browsing import find
from tests.support.episodes import play

HERE = Path(__file__).parent
NOTES = HERE / "clone/apps/notes"
UPSTREAM = os.environ.get("WEBARENA_INFINITY_CLONE")
BENCHMARK = "--webagent-benchmark=webarena-infinity"
ADD_MILK = [("fill", "Note", "Milk"), ("click", "Add")]


@pytest.fixture
def clone(tmp_path):
    """A clone that can be changed, with a second application that upstream has not published."""
    for name in ("notes", "figma-slides"):
        shutil.copytree(NOTES, tmp_path / "clone/apps" / name)
    return tmp_path / "clone"


def task_of(name="task_e1", clone=HERE / "clone"):
    return WebArenaInfinity(str(clone)).tasks([f"notes/{name}"], None)[0]


def following(*steps):
    """An agent that takes each step, an action's text or its name, target and arguments."""

    def act(observation):
        step = [*steps, "send_msg_to_user('Done')"][observation.step]
        if isinstance(step, str):
            return step
        return f"{step[0]}{(find(observation, step[1]).id, *step[2:])!r}"

    return act


def test_tasks_are_chosen_by_application_and_difficulty(clone):
    splits = WebArenaInfinity(str(clone)).splits
    assert list(splits) == ["published", "all", "easy", "medium", "hard", "figma-slides", "notes"]
    assert splits["published"] == ["notes/task_e1", "notes/task_m1", "notes/task_h1"]
    assert splits["all"] == splits["figma-slides"] + splits["notes"]
    assert splits["hard"] == ["notes/task_h1"]


@pytest.mark.parametrize("data", [None, "nowhere"])
def test_without_a_clone_the_error_says_how_to_get_one(data):
    with pytest.raises(InputError, match=f"git clone https://.* checkout {COMMIT}"):
        _ = WebArenaInfinity(data).splits


def test_a_clone_at_another_commit_must_be_asked_for(clone):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], [*author, "commit", "--allow-empty", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run(["git", "-C", clone, *command], check=True, capture_output=True)
    with pytest.raises(InputError, match=f"git checkout {COMMIT}"):
        _ = WebArenaInfinity(str(clone)).splits
    assert len(WebArenaInfinity(str(clone), any_commit=True).splits["all"]) == 6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[", "is not JSON"),
        ("{}", "is not a list of tasks"),
        ('[{"id": "a"}]', "task 1 has no text for 'difficulty'"),
        ('[{"id": "", "difficulty": "", "instruction": "", "verify": "a.py"}]', "a.py is missing"),
    ],
)
def test_a_broken_task_file_is_named(clone, text, cause):
    (clone / "apps/notes/real-tasks.json").write_text(text)
    with pytest.raises(InputError, match=f"notes/real-tasks.json.*{cause}"):
        _ = WebArenaInfinity(str(clone)).splits


def test_a_verifier_that_crashes_is_an_error_except_by_upstreams_rule():
    file, seed = NOTES / "real-tasks/task_h1.py", b'{"notes": ["Tea"]}'
    with pytest.raises(EpisodeStop, match=r"task_h1\.py raised IndexError") as stop:
        verdict_on(file, seed, seed, "strict")
    assert stop.value.ending is Ending.GRADER
    assert verdict_on(file, seed, seed, "upstream").upstream_passed is False
    solved = verdict_on(file, seed, b'{"notes": ["Tea", "Milk"]}', "strict")
    assert (solved.passed, solved.passes_at_start) == (True, False)


def test_the_server_gives_an_application_its_own_files_and_nothing_else(clone):
    copy = server().new_copy(clone / "apps/notes")

    def status(url, loading, method="GET", token=copy.token):
        connection = http.client.HTTPConnection(*server().server_address)
        headers = {"Cookie": f"a=b; {COOKIE}={token}", "Sec-Fetch-Dest": loading}
        connection.request(method, url, b"{}" if method == "PUT" else None, headers)
        with connection.getresponse() as response:
            return response.status

    home = "http://notes.localhost"
    assert server().server_address[0] == "127.0.0.1"
    assert status(f"{home}/?a=1", "document") == status(f"{home}/js/data.js", "script") == 200
    paths = ["api/state", "real-tasks.json", "real-tasks/", "real-tasks/task_e1.py", "js", "js/"]
    paths += ["js/../real-tasks.json", "js/%2e%2e/real-tasks.json", "../figma-slides/js/data.js"]
    paths += ["js/*.js", f"{clone}/apps/notes/real-tasks.json"]
    urls = [*(f"{home}/{path}" for path in paths), "http://figma-slides.localhost/js/data.js"]
    kinds = ("document", "script", "style", "empty")
    assert {status(url, loading) for url in urls for loading in kinds} == {404}
    assert status(f"{home}/js/data.js", "document") == status(f"{home}/js/data.js", "iframe") == 404
    assert status(f"{home}/api/state", "empty", "PUT", token="wrong") == 404
    assert copy.state == b""
    assert status(f"{home}/api/state", "empty", "PUT") == 200
    assert copy.state == b"{}"


async def test_each_episode_starts_from_the_seed_on_the_same_day(launcher):
    first, second = [await play(task_of(), following(*ADD_MILK), launcher=launcher) for _ in "12"]
    assert (first.passed, second.passed) == (True, True)
    assert first.digest == second.digest
    assert first.url == "http://notes.localhost/"
    assert "2026-03-07T10:00" in first.text
    assert "Unstyled" not in first.text


async def test_the_last_write_is_graded_although_the_page_leaves_at_once(chromium):
    """A page that is driven directly is not given time to settle."""
    task = task_of()
    async with fresh_page(chromium, task.context_options) as page:
        await task.open(page)
        await page.click("#leave")
        verdict = await task.grade(page, SimpleNamespace(limits=Limits()), None)
    assert verdict.passed, verdict.reason


async def test_the_applications_own_inline_handlers_work(launcher):
    steps = [("click", name) for name in ("Suggest", "Hide", "Dismiss", "Add")]
    episode = await play(task_of(), following(*steps), launcher=launcher)
    assert episode.verdict.reason == "The notes are ['Tea', '35.5']"
    assert "A tip" not in episode.text
    assert "A toast" not in episode.text


async def test_no_action_reads_or_writes_the_state_or_reaches_another_site(launcher, site):
    outside = site.page("/outside", "Outside")
    forged = "fetch('/api/state', {method: 'PUT', body: JSON.stringify({notes: ['Tea', 'Milk']})})"
    markup = f'<img src=x onerror="{forged}"><img src="{outside}"><iframe src=/js/data.js></iframe>'
    markup += f'<iframe srcdoc="<script>{forged}</script>"></iframe>'
    markup += f'<a href="javascript:{forged}">Link</a><button onclick="{forged}">Button</button>'
    urls = ["/api/state", "/js/data.js", "/real-tasks/task_e1.py", outside, server().url]
    urls += [outside.replace("127.0.0.1", "notes.localhost"), f"javascript:{forged}"]
    urls += [f"data:text/html,<script>{forged}</script>", (NOTES / "js/data.js").as_uri()]
    steps = [("fill", "Note", markup), ("click", "Add"), ("click", "Link"), ("click", "Button")]
    steps += ["new_tab()", "goto('http://notes.localhost/js/app.js')"]
    steps += [f"goto({url!r})" for url in urls]
    episode = await play(task_of(), following(*steps), launcher=launcher, limits={"loop_limit": 0})
    assert episode.ending is Ending.ANSWERED
    assert episode.verdict.reason == f"The notes are {['Tea', markup]}"
    assert not any("CANARY" in step.observation.tree for step in episode.steps)
    assert site.requests == []


async def test_an_application_that_sends_no_state_is_a_site_error(launcher, clone):
    (clone / "apps/notes/js/app.js").write_text("")
    episode = await play(task_of(clone=clone), following(), launcher=launcher)
    assert episode.ending is Ending.SITE
    assert "sent no state" in episode.detail


async def test_a_context_with_another_proxy_is_explained(chromium, site):
    async with fresh_page(chromium, {"proxy": {"server": site.page("/", "")}}) as page:
        with pytest.raises(InputError, match="did not reach the application's server"):
            await task_of().open(page)


AGENT = """
def milk(observation):
    ids = {element.name: element.id for element in observation.elements}
    steps = [f"fill('{ids['Note']}', 'Milk')", f"click('{ids['Add']}')", "send_msg_to_user('Done')"]
    return steps[observation.step] if "Milk" in observation.goal else "report_infeasible('No')"
"""


def test_strict_leaves_out_a_task_that_passes_with_no_action(project, clone):
    project.write(agent=AGENT)
    chosen = f"--webagent-data={clone}", "--webagent-tasks=notes/task_[em]1"
    result = project.run(BENCHMARK, *chosen, "--webagent-agent=agent:milk", "-rs")
    result.assert_outcomes(passed=1, skipped=1)
    assert "100.0% (1 of 1," in result.text
    assert "passes with no action" in result.text
    assert [episode["outcome"] for episode in result.episodes] == ["passed", "ungraded"]
    assert not list(clone.rglob("__pycache__"))
    for scoring, outcome in (("upstream", "passed"), ("strict", "ungraded")):
        main(["rescore", str(result.folder), f"--scoring={scoring}", f"--out={scoring}"])
        result.folder = project.path / scoring
        assert [episode["outcome"] for episode in result.episodes] == ["passed", outcome]


@pytest.mark.slow
@pytest.mark.skipif(not UPSTREAM, reason="WEBARENA_INFINITY_CLONE names no clone of upstream")
def test_scripts_solve_three_tasks_of_each_real_application_alike_on_any_workers(project):
    splits = WebArenaInfinity(UPSTREAM).splits
    assert (len(splits["published"]), len(splits["all"])) == (1260, 1620)
    applications = [name.partition("/")[0] for name in SOLUTIONS]
    assert [applications.count(each) for each in set(applications)] == [3] * 13
    shutil.copy(HERE / "solutions.py", project.path)
    chosen = f"--webagent-data={UPSTREAM}", f"--webagent-tasks={','.join(SOLUTIONS)}"
    digests = []
    for workers in ("-n1", "-n4"):
        agent = "--webagent-agent=solutions:Solver"
        result = project.run(BENCHMARK, *chosen, agent, workers, timeout=900)
        result.assert_outcomes(passed=39)
        assert {episode["ending"] for episode in result.episodes} == {"answered"}
        digests.append({episode["task"]: episode["digest"] for episode in result.episodes})
    assert digests[0] == digests[1]
