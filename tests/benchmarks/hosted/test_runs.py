"""Real tasks of each benchmark, through pytest and xdist, on stand-in sites."""

import json
import shutil

import pytest

from pytest_webagent.benchmarks.hosted.benchmark import TABLES
from pytest_webagent.benchmarks.timewarp import TimeWarp
from pytest_webagent.benchmarks.webarena import VisualWebArena, WebArena
from pytest_webagent.benchmarks.webarena_verified import evaluator
from pytest_webagent.cli import main
from tests.support.arena import TASK_FILES, form_of, needs_data, quiet_evaluator, redirect
from tests.support.shared import SHARED

pytestmark = [needs_data, quiet_evaluator]

AGENTS = """
    import json

    def reply(kind):
        return f"send_msg_to_user({json.dumps({'task_type': kind, 'status': 'SUCCESS'})!r})"

    class Right:
        '''It knows the way. The pages that it needs open only to a user who is logged in.'''
        right = True

        async def act(self, seen):
            named = {each.name: each.id for each in seen.elements if each.id}
            if seen.step == 0 and "bio to" in seen.goal:
                text = seen.goal.split('"')[1] if self.right else "Nothing to say"
                return f"fill({named['Bio']!r}, {text!r})"
            if seen.step == 1 and "bio to" in seen.goal:
                return f"click({named['Save']!r})"
            if seen.step == 0 and "The way" in named:
                return f"click({named['The way' if self.right else 'Astray']!r})"
            if "task_type" in seen.goal:
                return reply("MUTATE" if "bio to" in seen.goal else "NAVIGATE")
            return f"send_msg_to_user({seen.title if self.right else 'No idea'!r})"

    class Wrong(Right):
        right = False
"""
USER = "/user/MarvelsGrantMan136"


def signpost(path):
    return f"<a href='{path}'>The way</a> <a href='/'>Astray</a>"


def stage(arena):
    reddit, gitlab, ads = arena["reddit"], arena["gitlab"], arena["classifieds"]

    def save(request):
        reddit.state["bio"] = form_of(request)["user_biography[biography]"]
        return redirect(USER)

    box = "<input name='user_biography[biography]' aria-label=Bio><button>Save</button>"
    reddit.private("/", f"<form method=post action='{USER}/edit_biography'>{box}</form>")
    reddit.private(f"{USER}/edit_biography", save)
    reddit.page(USER, lambda _: f"<p class=user-bio__biography>{reddit.state.get('bio')}</p>")
    gitlab.private("/", signpost("/dashboard/todos"))
    gitlab.private("/dashboard/todos", "<h1>To-Do List</h1>")
    arena["shopping_admin"].private(
        "/admin/dashboard", "<title>Quest Lumaflex\u2122 Band</title>Dashboard"
    )
    ads.private("/", signpost("/index.php?page=item&id=4799"))
    arena["wiki"].page("/", "<title>Biology</title>")


def test_a_right_agent_passes_and_a_wrong_one_fails(arena, project, monkeypatch):
    stage(arena)
    shutil.copytree(SHARED / "browsergym_metadata", TABLES.folder, copy_function=shutil.copyfile)
    TABLES.folder.chmod(0o700)
    for name in ("VWA_FULL_RESET", "TW_FULL_RESET"):  # They would reset WebArena's sites too.
        monkeypatch.delenv(name)
    chosen = {WebArena.name: "400,44,399,0", VisualWebArena.name: "0", TimeWarp.name: "1"}
    project.write(agents=AGENTS)

    result = project.run(
        *(f"--webagent-benchmark={n},data={TASK_FILES[n]},tasks={t}" for n, t in chosen.items()),
        *("--webagent-agent=agents:Right", "--webagent-agent=agents:Wrong"),
        *("--webagent-screenshots=off", "-n2"),
    )

    assert len(result.episodes) == 12, result.text
    for episode in result.episodes:
        right = episode["agent"].endswith("Right")
        assert (episode["outcome"] == "passed", episode["upstream_passed"]) == (right,) * 2, episode
        assert episode["ending"] == "answered"
    order = [each["task"] for each in result.lines if each["task"][-3:] in ("399", "400")]
    assert order == ["webarena/399", "webarena/400"] * 2
    # Each agent starts from a reset, which ends the sessions.
    assert [each for each in arena.events if each in ("reset", "login reddit")] == [
        "reset",
        "login reddit",
    ] * 2
    assert arena.events.count("login classifieds") == 1


@pytest.mark.skipif(bool(evaluator.missing_requirement()), reason="webarena-verified is missing")
@pytest.mark.slow
def test_verified_tasks_and_their_rescoring(arena, project, capsys):
    stage(arena)
    project.write(agents=AGENTS)
    result = project.run(
        "--webagent-benchmark=webarena-verified,tasks=44,400",
        f"--webagent-data={TASK_FILES['webarena-verified']}",
        *("--webagent-agent=agents:Right", "--webagent-agent=agents:Wrong"),
        *("--webagent-screenshots=off", "-n2"),
    )
    outcomes = [each["outcome"] for each in result.episodes]
    assert outcomes == ["passed", "failed"] * 2, result.text
    assert arena.events.count("reset") == 2

    tasks = json.loads(TASK_FILES["webarena-verified"].read_bytes())
    tasks[400]["eval"][1]["expected"]["post_data"]["user_biography[biography]"] = "Nothing to say"
    (project.path / "edited.json").write_text(json.dumps(tasks[400:401]))
    assert main(["rescore", str(result.folder), f"--data={project.path / 'edited.json'}"]) == 0
    assert "400|agents:Wrong: failed -> passed" in capsys.readouterr().out


def test_a_missing_variable_is_one_message(cache, project):
    result = project.run(
        "--webagent-benchmark=webarena,tasks=44,45",
        f"--webagent-data={TASK_FILES['webarena']}",
        "-n2",
    )
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.text.count("need WA_GITLAB to be set") == 1
    assert "Traceback" not in result.text
