"""Episodes in this process: on a counter that needs no browser, or on a page."""

import contextlib
from dataclasses import dataclass, field

from pytest_webagent.browser.observe.snapshot import PageSnapshot
from pytest_webagent.browser.pages.launch import debuggable_page, fresh_page
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.environment import Attached, Environment
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import ActionError
from pytest_webagent.core.model import Reply
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.task import Task
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from pytest_webagent.runner.registry import find_agent


class Counter(Environment):
    """Each button does what its id says."""

    def __init__(self):
        self.count, self.side, self.performed, self.ending = 0, 0, [], None

    async def open(self):
        return "Count"

    async def observe(self, **_):
        nodes = (Element("", "RootWebArea", f"{self.count} on side {self.side}"),)
        seen = Observation(goal="", url="counter:", title="", nodes=nodes)
        return PageSnapshot(seen, (self.count, self.side), str(self.count))

    async def perform(self, action):
        self.performed.append(action)
        match action.arguments.get("bid"):
            case "add":
                self.count += 1
            case "flip":
                self.side = 1 - self.side
            case "broken":
                raise ActionError("it is broken")
            case "done" | "left_task" as name:
                self.ending = Ending(name)

    async def poll(self):
        return self.ending

    @property
    def place(self):
        return self.side


@dataclass(frozen=True)
class CounterTask(Task):
    counter: Counter = field(default_factory=Counter)

    def environment(self):
        return contextlib.nullcontext(self.counter)


def counting(**options):
    always_met = {"check": lambda _: True, "passes_at_start": True}
    return CounterTask("", "http://counter.invalid", **(always_met | options))


@contextlib.asynccontextmanager
async def _no_page():
    raise AssertionError("a browser was asked for")
    yield


async def play(task, agent, *, launcher=None, model=None, limits=(), on_start=None, **options):
    kind = find_agent(agent)
    plan = Plan(
        task=task,
        make_agent=lambda: kind.make(model),
        agent_is_async=kind.is_async,
        driving=kind.driving,
        limits=Limits(**{**vars(task.default_limits), **kind.limits, **dict(limits)}),
        screenshots=False,
        **options,
    )
    if isinstance(task, Attached):
        page = task.attached(lambda own: debuggable_page(launcher, task.context_options | own))
    elif launcher:
        page = fresh_page(await launcher.browser(), task.context_options)
    else:
        page = _no_page()
    return await run_episode(plan, page, on_start=on_start)


class ScriptedModel:
    """Gives its replies in order, and the last one ever after. It keeps what it was sent."""

    name = "scripted"

    def __init__(self, *replies, takes_images=True):
        self.replies, self.takes_images = replies, takes_images
        self.prompts, self.tools = [], []

    async def complete(self, prompt, *, tools=()):
        reply = self.replies[min(len(self.prompts), len(self.replies) - 1)]
        self.prompts.append(prompt)
        self.tools = tools
        reply = reply(len(self.prompts)) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    @property
    def text(self):
        """Of the last prompt."""
        contents = [
            [m.content] if isinstance(m.content, str) else m.content for m in self.prompts[-1]
        ]
        return "\n".join(part for parts in contents for part in parts if isinstance(part, str))
