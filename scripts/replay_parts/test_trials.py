"""One test for each trial of the plan that scripts/measure-replay has written."""

import json
import os
import random
import re
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
import requests
from replay_parts.changes import Trial
from replay_parts.sites import SITES

from pytest_webagent import Task
from pytest_webagent.cassettes import cassette_path

PLAN = json.loads(Path(os.environ["REPLAY_PLAN"]).read_text())
FOLDER = Path(PLAN["folder"])
PASSWORD = os.environ["REPLAY_PASSWORD"]
SCRIPT = (Path(__file__).parent / "page.js").read_text()


@pytest.fixture(scope="session")
def started():
    """A function that starts an application once, and gives its address and a user's cookies."""

    @cache
    def start(name):
        shutil.rmtree(FOLDER / name, ignore_errors=True)
        (FOLDER / name).mkdir()
        url = stack.enter_context(SITES[name].serve(FOLDER / name, PASSWORD, PLAN["django"]))
        return url, signed_in(name, url)

    with ExitStack() as stack:
        yield start


def signed_in(name, url):
    with requests.Session() as session:
        session.trust_env = False
        if name == "django":
            login = f"{url}/admin/login/?next=/admin/"
            token = re.search(r'csrfmiddlewaretoken" value="(\w+)', session.get(login).text)[1]
            session.post(
                login, {"username": "ada", "password": PASSWORD, "csrfmiddlewaretoken": token}
            )
        elif name == "jupyterlab":
            session.get(f"{url}/lab", params={"token": PASSWORD})
        return [{"name": each.name, "value": each.value, "url": url} for each in session.cookies]


def script_for(trial, witness):
    site, chance = SITES[trial.site], random.Random(str(trial))
    arguments = {
        "kind": trial.kind,
        "seed": chance.randrange(1, 2**30),
        "victim": chance.choice(trial.victims or [None]),
        "site": {part: getattr(site, part) for part in ("menu", "rows", "blocks", "content")},
        "steps": [vars(step) for step in trial.job.steps],
    }
    return f"({SCRIPT})({json.dumps(arguments | witness, default=lambda function: None)})"


def borrow_recording(trial, test):
    """Give the test a copy of its task's cassette, as cassettes are named after tests."""
    recorded = f"{test.partition('[')[0]}[{trial.site}.{trial.task}.recording.0]"
    source, copy = (
        cassette_path(FOLDER / "cassettes", "basic,history=99", "openai/scripted", name)
        for name in (recorded, test)
    )
    shutil.copy(source, copy)


@pytest.mark.parametrize("trial", [Trial(*each) for each in PLAN["trials"]], ids=str)
def test_trial(webagent, started, trial, request):
    job, (url, cookies) = trial.job, started(trial.site)
    records, witness = trial.records()
    SITES[trial.site].store(FOLDER / trial.site, records)
    if PLAN["replays"]:
        borrow_recording(trial, request.node.nodeid)
    request.node.events = events = []

    def note(event):
        events.append([part.replace(PASSWORD, "{{password}}") for part in event])

    async def setup(page):
        await page.context.expose_function("reportToBenchmark", note)
        await page.context.add_init_script(script_for(trial, witness))
        page.on("pageerror", lambda error: note(["error", str(error)]))
        if "login" not in job.path:
            await page.context.add_cookies(cookies)

    secrets = {"password": PASSWORD} if "login" in job.path else {}
    assert webagent.run(
        Task(job.goal, url + job.path, check=job.check, secrets=secrets, setup=setup)
    )
