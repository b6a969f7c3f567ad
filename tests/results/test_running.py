import json

from pytest_webagent.core.actions import Action
from pytest_webagent.core.episode import Step
from pytest_webagent.core.observation import Observation
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity
from pytest_webagent.results.running import RunningEpisodes

SECRET = "hunter2-Xq7z"
MUG = Identity(case="mug", task="mug", agent="a")


def test_the_latest_step_is_written_masked_and_only_when_it_is_new(tmp_path):
    folder, writes = RunFolder(tmp_path / "run"), []
    running = RunningEpisodes(folder, lambda: writes.append(1))
    running._closed.set()  # The test says when to write.
    # The cut must not leave the start of a secret behind.
    texts = {"thought": "x " * 496 + SECRET, "error": f"no {SECRET}"}
    typing = (Action("fill", bid="7", value=SECRET),)
    with folder.claimed():
        with running.playing(MUG, 1, {"pin": SECRET}) as on_step:
            for number in range(3):
                seen = Observation(goal="Buy", url="/", title="", nodes=(), step=number)
                on_step(Step(observation=seen, actions=typing, **texts))
            assert not folder.running.exists()
            running.write()
            running.write()
            [file] = folder.running.iterdir()
            [episode] = json.loads(file.read_text())
            assert (episode["id"], episode["step"]["number"], writes) == ("mug|a", 2, [1])
            assert episode["step"]["actions"] == "fill('7', '{{pin}}')"
            assert "hunter" not in file.read_text()
        running.write()
        assert json.loads(file.read_text()) == []
    assert not folder.path.exists()


def test_a_folder_that_cannot_be_written_does_not_stop_an_episode(tmp_path):
    (tmp_path / "running").write_text("a file")
    running = RunningEpisodes(RunFolder(tmp_path))
    with running.playing(MUG, 1, {}):
        running.write()
    running.close()
    assert (tmp_path / "running").read_text() == "a file"
