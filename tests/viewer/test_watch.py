import asyncio
import http.client
import json
import os
import shutil
import signal
import sys
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import pytest

from pytest_webagent.core.episode import Step
from pytest_webagent.core.observation import Observation
from pytest_webagent.results import resume
from pytest_webagent.results.record import Identity
from pytest_webagent.results.running import RunningEpisodes
from pytest_webagent.results.spend import Spend
from tests.support.project import PLUGINS
from tests.support.reading import HOSTILE, reader

SECRET = "hunter2-Xq7z"


def get(server, path, host="127.0.0.1"):
    connection = http.client.HTTPConnection(*server.server_address)
    try:
        connection.request("GET", path, headers={"Host": host})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


class Follower:
    """Asks for news as the page does."""

    def __init__(self, server):
        self.server, self.run, self.rows, self.version = server, 0, 0, 0

    def __call__(self):
        address = f"/{self.server.key}/news/{self.run}/{self.rows}/{self.version}"
        news = json.loads(get(self.server, address)[1])
        self.rows = self.rows * (news["run"] == self.run) + len(news["rows"])
        self.run, self.version = news["run"], news["version"]
        return news | news["status"]


def session(seconds_ago):
    return {"started": (datetime.now(UTC) - timedelta(seconds=seconds_ago)).isoformat()}


def end(run, test, *arguments, **fields):
    run.append_event(asdict(outcome := resume.TestOutcome(test, "passed")))
    run.add(test, *arguments, test=test, screenshots=False, **fields)
    return outcome


def play(run, case, **texts):
    """Leave the file of a worker that is in the middle of an episode."""
    running = RunningEpisodes(run)
    with running.playing(Identity(case=case, task=case, agent="a", test=case), 1, {}) as on_step:
        running.close()
        on_step(Step(observation=Observation(goal="Buy", url="/", title="", nodes=()), **texts))
        running.write()


def test_a_run_is_followed_through_a_kill_and_a_resume(make_run, watch, tmp_path):
    news = Follower(watch(tmp_path / "run"))
    assert news()["state"] == "waiting"
    assert not (tmp_path / "run").exists()

    run, selected = make_run(complete=False, **(first := session(60))), {"selected": [*"abcde"]}
    with run.claimed():
        run.append_event(selected)
        changed = end(run, "a")
        end(run, "b", outcome="error", ending="browser")
        end(run, "c")
        Spend(run.path).spend(0.25)
        for case in "cd":  # The worker of c has died.
            play(run, case)
        now = news()
        assert (now["state"], now["done"], now["total"], now["spent"]) == ("running", 3, 5, 0.25)
        assert now["seconds_left"] == pytest.approx(now["seconds"] * 2 / 3)
        assert [each["case"] for each in now["running"]] == ["d"]
        run.log.write_bytes(b"x" * len(text := run.log.read_bytes()) + b'{"id": "torn')
        now = news()  # What has been read is not read again.
        assert (now["rows"], now["summary"], now["problem"]) == ([], None, None)
        run.log.write_bytes(text + b'{"id": "torn')
    run.lock.touch()
    play(run, "e")
    now = news()
    assert (now["state"], now["running"], now["done"]) == ("killed", [], 3)

    with run.claimed():
        run.write_manifest({**first, "resumed": [session(10)]})
        run.append_event(selected)
        run.append_event(asdict(replace(changed, again=True)))
        now = news()
        assert (now["done"], now["running"], now["seconds_left"]) == (1, [], None)
        end(run, "b", attempt=2)
        now = news()
        assert [(row["number"], row["outcome"]) for row in now["rows"]] == [(1, "passed")]
        [entry] = now["summary"]["entries"]
        assert (entry["rate"]["passed"], entry["rate"]["total"], now["done"]) == (3, 3, 2)
        assert now["seconds_left"] == pytest.approx(now["seconds"] * 3)
        assert now["summary"]["failures"] == []
        run.write_manifest({**first, "finished": session(0)["started"], "stopped": "no money"})
    assert news()["state"] == "stopped"

    shutil.rmtree(run.path)
    end(make_run(**session(0), finished=session(0)["started"]), "z")
    now = news()
    assert (now["state"], [row["case"] for row in now["rows"]]) == ("complete", ["z"])


def test_a_folder_of_runs_shows_its_latest_and_a_damaged_log_says_so(make_run, watch, tmp_path):
    old, new = make_run("runs/old", **session(9)), make_run("runs/new", **session(1))
    os.utime(old.manifest, (0, 0))
    end(new, "a")
    new.log.write_text(new.log.read_text() + "damaged\n" + new.log.read_text())
    now = Follower(watch(tmp_path / "runs"))()
    assert (now["summary"]["runs"][0]["name"], len(now["rows"])) == ("new", 1)
    assert now["problem"].endswith("episodes.jsonl, line 2: not an episode")


def test_only_the_report_is_served_and_only_to_this_machine(make_run, watch, tmp_path):
    run = make_run()
    (tmp_path / "secret").write_text(SECRET)
    (image := run.add("mug") / "001.jpg").unlink()
    image.symlink_to(tmp_path / "secret")
    Follower(server := watch(run.path))()
    home = f"/{server.key}/"
    assert server.server_address[0] == "127.0.0.1"
    assert get(server, home, "LOCALHOST:8000")[0] == 200
    assert get(server, f"{home}episode-data/0.js")[1].startswith(b"receiveEpisode(0,")
    images = [get(server, f"{home}episode-data/0-{number}.jpg") for number in range(3)]
    assert [(status, body[:2]) for status, body in images[:2]] == [(200, b"\xff\xd8")] * 2
    assert images[2][0] == 404
    for host in ("", "shop.example", "127.0.0.1.shop.example", "localhost:1@shop.example"):
        assert get(server, home, host)[0] == 403
    outside = ("run.json", "../secret", "episode-data/../../secret", "episode-data/1.js")
    for path in ("/", "/key/", "/episode-data/0.js", *(home + each for each in outside)):
        assert get(server, path)[0] == 404


async def test_the_page_keeps_the_readers_place(make_run, watch, chromium):
    run = make_run(complete=False, **session(5))
    server = watch(run.path)
    with run.claimed():
        run.append_event({"selected": [str(number) for number in range(40)]})
        for number in range(30):
            end(run, f"mug-{number}")
        play(run, "pan", reply=HOSTILE)
        async with reader(chromium, server.url) as page:
            await page.goto(server.url)
            await page.locator(".running").get_by_text("<b>bold</b>").wait_for()
            assert "30 of 40" in await page.inner_text(".tiles")
            await page.get_by_role("link", name="Episodes").click()
            await page.get_by_label("Search").press_sequentially("mu")
            end(run, "mug-30")
            await page.get_by_text("31 episodes").wait_for()
            await page.keyboard.type("g")
            assert await page.get_by_label("Search").input_value() == "mug"

            await page.get_by_label("Search").blur()
            await (row := page.get_by_role("link", name="mug-25")).scroll_into_view_if_needed()
            place = await row.bounding_box()
            end(run, "a-mug")  # Its row goes above.
            await page.get_by_text("32 episodes").wait_for()
            assert (await row.bounding_box())["y"] == pytest.approx(place["y"], abs=1)
            await row.click()
            await page.get_by_role("tab", name="Reply").click()
            assert (page.blocked, page.errors) == ([], [])


AGENT = f"""
import asyncio, pathlib
from pytest_webagent import Task

class Waits:
    async def act(self, observation):
        if observation.step == 0:
            return "It is {SECRET}.\\nfill('999', '{SECRET}')"
        while not pathlib.Path(GO).exists():
            await asyncio.sleep(0.05)
        return "send_msg_to_user('done')"

def test_it(webagent):
    task = Task("Sign in", url=URL, secrets={{"pin": "{SECRET}"}})
    assert webagent.run(task, agent=Waits).answer == "done"
"""


@pytest.mark.parametrize("killed", [False, pytest.param(True, marks=pytest.mark.slow)])
async def test_a_real_run_is_watched_to_its_end(project, site, watch, chromium, killed):
    go, out = project.path / "go", project.path / "run"
    url = site.page("/", "<button>Buy</button>")
    project.write(test_it=f"GO, URL = {str(go)!r}, {url!r}\n{AGENT}")
    # A worker with a folder of its own is treated as one on another machine.
    worker = "--tx=popen" if killed else f"--tx=popen//chdir={project.path}"
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--dist=load", worker]
    command += [*(f"-p{name}" for name in PLUGINS), f"--webagent-out={out}"]
    server, processes = watch(out), []

    async def start(*more):
        processes.append(await asyncio.create_subprocess_exec(*command, *more, process_group=0))
        await page.locator(".running").get_by_text("fill('999', '{{pin}}')").wait_for()

    try:
        async with reader(chromium, server.url) as page:
            page.set_default_timeout(90_000)
            await page.goto(server.url)
            await page.get_by_text("has not begun").wait_for()
            await start()
            await page.wait_for_function(
                "() => document.querySelector('.running img').naturalWidth"
            )
            assert SECRET not in "".join(path.read_text() for path in out.glob("running/*.json"))
            if killed:
                os.killpg(processes[0].pid, signal.SIGKILL)
                await page.get_by_text("process is gone").wait_for()
                await start("--webagent-resume")
            go.touch()
            await page.locator("#state").get_by_text("ended").wait_for()
            await page.locator(".tiles").get_by_text("1 of 1, 95%").wait_for()
            await page.locator("tbody a").click()
            await page.locator(".shot img").first.wait_for()
        assert await processes[-1].wait() == 0
        assert not (out / "running").exists()
    finally:
        go.touch()
        for process in processes:
            await process.wait()
