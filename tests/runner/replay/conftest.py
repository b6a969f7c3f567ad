"""Record an episode on one page and replay it on another, in this process.

The agent asks a loopback model through the real SDK. The model follows a script, in which
`<<text>>` stands for the id on the first line that holds the text, `<<text#2>>` for the second such
line, and `@@text@@` for the coordinates of its centre.
"""

import contextlib
import re
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import pytest

from pytest_webagent.cassettes import Cassette
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import Task
from pytest_webagent.models import load_model
from pytest_webagent.runner.call_log import CallLog
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.replay import replay
from tests.support.model_server import ModelServer
from tests.support.site import Site

# Notes each element that gets real input, by a label that is in no observation.
LOG = """<script>for (const kind of ["click", "input"]) addEventListener(kind, (event) => {
  const label = event.composedPath().find((each) => each.dataset?.k)?.dataset.k;
  const hits = JSON.parse(sessionStorage.hits ?? "[]");
  if (label && hits.at(-1) !== label) sessionStorage.hits = JSON.stringify([...hits, label]);
}, true)</script>"""


class Agent:
    """Sends its goal, step and tree, and does what the model says."""

    preamble = ""

    def __init__(self, model):
        self.model = model

    def page(self, observation):
        return observation.tree

    async def act(self, observation):
        facts = [self.preamble, observation.goal, observation.error, self.page(observation)]
        return await self.model.complete(f"step {observation.step}\n" + "\n".join(map(str, facts)))


class Pointer(Agent):
    """Also sends where each element is, and looks at the screenshot."""

    needs_screenshot = True

    def page(self, observation):
        assert observation.screenshot
        placed = (each for each in observation.nodes if each.box)
        return "\n".join(f"{e} at {e.box.center[0]:.0f}, {e.box.center[1]:.0f}" for e in placed)


class _NoBudget:
    limit = None

    def spend(self, dollars):
        pass

    def check(self):
        pass


@dataclass
class Stage:
    """A site, a scripted model and one cassette."""

    page: object
    site: Site
    server: ModelServer
    model: object
    folder: object
    script: list = field(default_factory=list)
    hits: list = field(default_factory=list)
    """The labels of the elements that got input in the last episode."""
    asked: list = field(default_factory=list)
    """The steps at which the model was asked in the last episode."""
    runs: count = field(default_factory=count)

    @property
    def path(self):
        return self.folder / "cassette.yaml"

    def reply(self, request):
        if "Criterion:" in request.text:
            self.asked.append("judge")
            return '{"reason": "It is shown.", "verdict": "pass"}'
        self.asked.append(step := int(re.search(r"step (\d+)", request.text)[1]))

        def line(match):
            text, _, number = match[1].partition("#")
            lines = [each for each in request.text.splitlines()[3:] if text in each]
            return lines[int(number or 1) - 1]

        reply = [*self.script, "send_msg_to_user('done')"][min(step, len(self.script))]
        reply = reply() if callable(reply) else reply
        reply = re.sub("<<(.*?)>>", lambda m: repr(re.search(r"\[(\w+)\]", line(m))[1]), reply)
        return re.sub("@@(.*?)@@", lambda m: line(m).rpartition(" at ")[2], reply)

    async def record(self, html, *script, **options):
        self.script = list(script)
        episode = await self.play(html, mode="rewrite", **options)
        assert not episode.ending.is_error, episode.detail
        self.options = options
        return episode

    async def replay(self, html, **options):
        episode = await self.play(html, **{"mode": "none", **self.options, **options})
        assert not self.asked or options.get("mode") == "heal"
        return episode

    async def heal(self, html, *script, **options):
        self.script = list(script) or self.script
        return await self.replay(html, mode="heal", **options)

    async def play(self, html, *, mode, match="target", agent=Agent, limits=(), **task):
        for path, content in (html if isinstance(html, dict) else {"/": html}).items():
            self.site.page(path, f"<!doctype html><title>Shop</title>{LOG}{content}")
        self.asked.clear()
        task = Task(**{"goal": "Do it", "url": self.site.url(), **task})
        opener = partial(
            Cassette,
            *(self.path, mode),
            match=match,
            partial=self.folder / f"run{next(self.runs)}.yaml",
            secrets=task.secrets.values(),
        )
        plan = Plan(
            task=task,
            make_agent=lambda: agent(self.model),
            agent_is_async=True,
            driving="page" if hasattr(agent, "run") else None,
            limits=Limits(**dict(limits)),
            call_log=(call_log := CallLog(opener, _NoBudget())),
            judge=self.model,
            screenshots=False,
        )
        await self.page.mouse.move(0, 700)
        episode = await run_episode(plan, contextlib.nullcontext(self.page), own_context=False)
        call_log.conclude(passed=bool(episode), test_passed=bool(episode))
        for other in self.page.context.pages[1:]:
            await other.close()
        self.hits = await self.page.evaluate(
            "() => { const hits = sessionStorage.hits; sessionStorage.clear(); "
            "return JSON.parse(hits ?? '[]'); }"
        )
        return episode


@pytest.fixture(scope="module")
async def tab(chromium):
    context = await chromium.new_context()
    yield await context.new_page()
    await context.close()


@pytest.fixture(scope="module")
def served():
    with ModelServer(lambda request: server.stage.reply(request)) as server:
        yield server


@pytest.fixture
def stage(tab, site, served, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "_STILL_SECONDS", 0)  # Each red replay would wait that long.
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with load_model(Spec.parse("openai/scripted"), base_url=f"{served.url}/v1") as model:
        served.stage = Stage(tab, site, served, model, tmp_path)
        served.stage.Agent, served.stage.Pointer = Agent, Pointer
        yield served.stage
