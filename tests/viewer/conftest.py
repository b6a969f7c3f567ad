import io
import threading
from dataclasses import replace

import pytest
from PIL import Image

from pytest_webagent.cli import main
from pytest_webagent.core.actions import Action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode, Limits, ModelCall, Step, Verdict
from pytest_webagent.core.model import Usage
from pytest_webagent.core.observation import Box, Element, Observation
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Identity, Record
from pytest_webagent.results.trace import write_trace
from pytest_webagent.viewer.server import WatchServer


class MadeRun(RunFolder):
    """A run folder that the real writers fill with made-up episodes."""

    def add(self, task, passed=True, *, text="Buy", screenshots=True, cost=0.01, **fields):
        Image.new("RGB", (400, 200), "white").save(image := io.BytesIO(), "JPEG")
        seen = [
            Observation(
                goal=text,
                url=text,
                title=text,
                nodes=(Element("7", "button", f"{text} {number}", box=Box(100, 50, 80, 20)),),
                screenshot=image.getvalue() if screenshots else None,
                render_html=lambda: f"<p>{text}</p>",
            )
            for number in range(3)
        ]
        click = (Action("click", bid="7"),)
        usage = Usage(100, 10, cost=cost)
        call = ModelCall(
            step=0, prompt=f"ask {text}", reply=text, usage=usage, seconds=1, live=True
        )
        episode = Episode(
            task=task,
            seed=0,
            goal=text,
            limits=Limits(),
            steps=(
                Step(observation=seen[0], actions=click, thought=f"think {text}", reply=text),
                Step(observation=seen[1], error=f"cannot {text}", reply=text),
            ),
            final=seen[2],
            text=text,
            answer=text,
            ending=Ending.DONE,
            detail=text,
            verdict=Verdict(passed, reason=text),
            calls=(call, replace(call, step=2, prompt=f"grade {text}", judge=True)),
        )
        episode = replace(episode, changes=fields.pop("changes", ()))
        episode = fields.pop("edit", lambda same: same)(episode)
        who = {name: fields.pop(name) for name in ("agent", "model", "test") if name in fields}
        identity = Identity(case=task, task=task, benchmark="shop", **{"agent": "a", **who})
        folder = self.episode(identity.id, fields.get("attempt", 1))
        write_trace(folder, identity.id, episode)
        fields = {"trace": folder.relative_to(self.path).as_posix(), **fields}
        self.append(Record.of(identity, episode, **fields))
        return folder


@pytest.fixture
def make_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make_run(name="run", **manifest):
        run = MadeRun(tmp_path / name)
        run.path.mkdir(parents=True)
        run.write_manifest({"complete": True, **manifest})
        return run

    return make_run


@pytest.fixture
def report(capsys):
    """Runs `webagent report`, and gives its exit status and what it printed."""

    def report(*arguments):
        capsys.readouterr()
        status = main(["report", *map(str, arguments)])
        return status, "".join(capsys.readouterr()).strip()

    return report


@pytest.fixture
def watch(monkeypatch):
    """Serves the viewer of a path, with statistics that are never put off."""
    monkeypatch.setattr("pytest_webagent.viewer.live._REST_FOR_EACH_SECOND", 0)
    servers = []

    def watch(path):
        servers.append(server := WatchServer(path))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return server

    yield watch
    for server in servers:
        server.shutdown()
        server.server_close()
