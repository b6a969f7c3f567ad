"""Recording against a baseline: what is replaced, when, and what is refused at the start."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from pytest_webagent.cli import main
from tests.support.model_server import ModelServer

UPDATE, ACCEPT = "--webagent-baseline-update", "--webagent-accept-regressions"
BASELINE, REWRITE = "--webagent-baseline=baseline.json", "--webagent-record=rewrite"
READER = """
class Reader:
    def __init__(self, model):
        self.model = model

    def act(self, observation):
        return self.model.complete_sync(observation.tree).text
"""


def repeat_the_word(request):
    word = re.search(r"word-(\w+)", request.text)[1]
    return f"send_msg_to_user('{word}')"


@pytest.fixture
def server(project, site, monkeypatch):
    """The model of a project with the tasks `a` and `b`, which pass while their page says so."""
    pages = {name: site.page(f"/{name}", "<p>word-good</p>") for name in "ab"}
    tasks = [
        {"id": name, "goal": "Say the word", "url": url, "check": {"answer": "good"}}
        for name, url in pages.items()
    ]
    (project.path / "own.json").write_text(json.dumps(tasks))
    project.write(agents=READER)
    with ModelServer(repeat_the_word) as server:
        project.pytester.makeini(
            "[pytest]\nwebagent_benchmark = own.json\nwebagent_agent = agents:Reader\n"
            f"webagent_model = openai/m\nwebagent_base_url = {server.url}\n"
            "webagent_cassettes = cassettes\nwebagent_screenshots = off"
        )
        yield server


def stored(project):
    files = [*project.path.glob("cassettes/*/*"), project.path / "baseline.json"]
    return {file.name: file.read_text() for file in files}


def test_a_broken_recording_replaces_nothing_until_it_is_accepted(project, site, server):
    assert project.run(BASELINE, UPDATE, "--webagent-record=once", "--webagent-har").ret == 0
    good = stored(project)
    assert len(good) == 5
    site.page("/a", "<p>word-broken</p>")
    site.page("/b", "<p>word-good</p> and more")

    missed = project.run(BASELINE, "--webagent-tasks=a", "--webagent-match=content")
    hint = shlex.split(re.search(r"^record +pytest (.*)", missed.text, re.MULTILINE)[1])
    followed = project.run(*hint)
    assert stored(project) == good
    assert (followed.ret, ACCEPT in followed.text) == (1, True)

    again = (BASELINE, UPDATE, REWRITE, "--webagent-har")
    refused = project.run(*again, "-n1", out="paid")
    assert (refused.ret, stored(project)) == (1, good)
    refused.assert_outcomes(passed=1, failed=1)
    flags = shlex.split(re.search(r"without paying again, add: (.*)\)", refused.text)[1])
    paid = len(server.requests)
    assert project.run(*again, *flags, out=False).ret == 0
    assert len(server.requests) == paid
    assert all(text != good[name] for name, text in stored(project).items())
    project.run(BASELINE, "--webagent-har").assert_outcomes(passed=1, xfailed=1)


@pytest.mark.slow
def test_merge_puts_the_recordings_of_all_shards_in_place_or_none(project, site, server, capsys):
    assert project.run(BASELINE, UPDATE, REWRITE).ret == 0
    good = stored(project)
    site.page("/a", "<p>word-broken</p>")
    site.page("/b", "<p>word-good</p> and more")
    shards = [str(project.run(BASELINE, REWRITE, f"--webagent-shard={n}/2").folder) for n in (1, 2)]
    assert stored(project) == good
    merge = ["merge", *shards, "--baseline=baseline.json", "--baseline-update"]
    assert (main(merge), stored(project)) == (1, good)
    assert "merge again with --accept-regressions" in capsys.readouterr().out
    assert main([*merge, "--accept-regressions"]) == 0
    assert all(text != good[name] for name, text in stored(project).items())


@pytest.mark.skipif(os.name == "nt", reason="a folder has no permission bits there")
def test_a_place_that_cannot_be_written_is_refused_before_a_model_is_paid(project, server):
    # Root may write anywhere, unless it gives up that capability.
    confined = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root obeys permission bits only under setpriv")

    def run(*arguments):
        plugins = ["--disable-plugin-autoload", "-pwebagent", "-pasyncio"]
        command = [sys.executable, "-m", "pytest", *plugins, *arguments]
        command = [*confined, *command] if os.geteuid() == 0 else command
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert project.run(REWRITE, "--webagent-tasks=a").ret == 0
    [subfolder] = (project.path / "cassettes").iterdir()
    subfolder.chmod(0o555)
    try:
        for mode in (REWRITE, "--webagent-record=once"):
            result = run(mode)
            assert (result.returncode, len(server.requests)) == (4, 1)
            assert f"{subfolder} is no writable folder" in result.stderr
        assert run("--webagent-record=once", "--webagent-tasks=a").returncode == 0
    finally:
        subfolder.chmod(0o755)

    [cassette] = subfolder.iterdir()
    cassette.with_suffix(".har").mkdir()
    result = project.run(REWRITE, "--webagent-har", "-n1")
    assert (result.ret, len(server.requests)) == (4, 1)
    assert ".har cannot be replaced" in result.text
