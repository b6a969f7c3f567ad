import json
import shlex

AGENTS = """
class Odd:
    def act(self, observation):
        if observation.url.endswith("click-test.html"):
            raise KeyError("my own bug")
        if observation.url.endswith("click-test-2.html"):
            return 42
        if observation.url.endswith("enter-text.html"):
            return "fill('999', '\\\\x1b[2J')" if not observation.step else "send_msg_to_user('')"
        return f"click({observation.elements[-1].id!r})"
"""


def test_a_bad_agent_costs_one_episode_and_the_failure_explains_itself(project):
    project.write(agents=AGENTS)
    tasks = "click-test,click-test-2,enter-text,focus-text"
    result = project.miniwob(tasks, "--webagent-agent=agents:Odd", "--webagent-max-steps=5")
    by_task = {episode["task"].removeprefix("miniwob/"): episode for episode in result.episodes}
    assert {task: (e["outcome"], e["ending"]) for task, e in by_task.items()} == {
        "click-test": ("error", "agent_crash"),
        "click-test-2": ("failed", "unparsable"),
        "enter-text": ("failed", "answered"),
        "focus-text": ("passed", "done"),
    }
    assert result.ret == 1
    for expected in (
        'goal     Enter "Myron" into the text field',
        "error: there is no element with the id '999'",
        "ended    answered",
        "[click-test-seed0] - ended    agent_crash",
        "[enter-text-seed0] - verdict  the page gave no",
        "KeyError: 'my own bug'",
        'agents.py", line 4',
        f"trace    {result.folder / by_task['enter-text']['trace'] / 'trace.json'}",
        "success  25.0% (1 of 4, 95% interval 4.6% to 69.9%)",
        "errors   1 (agent_crash 1)",
    ):
        assert expected in result.text
    assert "pytest_webagent" not in result.text
    assert "\x1b" not in result.text

    # In CI, pytest prints each failure a second time.
    [rerun] = {
        line for line in result.text.splitlines() if "rerun" in line and "=enter-text" in line
    }
    again = project.run(*shlex.split(rerun)[2:]).episode
    assert (again["id"], again["digest"]) == (
        by_task["enter-text"]["id"],
        by_task["enter-text"]["digest"],
    )
    assert again["limits"] == by_task["enter-text"]["limits"]


def test_the_default_run_folder(project):
    result = project.miniwob("enter-text", "-W", "error", out=False, fresh=True)
    assert result.ret == 0
    [folder] = (project.path / "webagent-runs").glob("2*")
    assert str(folder) in result.text
    manifest = json.loads((folder / "run.json").read_text())
    assert (manifest["format"], manifest["complete"]) == (1, True)
    assert manifest["versions"]["browser"][0].isdigit()
    episode = json.loads((folder / "episodes.jsonl").read_text())
    trace = json.loads((folder / episode["trace"] / "trace.json").read_text())
    first = trace["steps"][0]
    assert first["actions"][0].startswith("fill(")
    assert "button 'Submit'" in first["observation"]["tree"]
    assert len(first["targets"]) == len(first["actions"])
    for image in (first["observation"]["screenshot"], trace["final"]["screenshot"]):
        assert (folder / episode["trace"] / image).read_bytes().startswith(b"\xff\xd8")
