"""A user's own benchmark and agent can use the hooks of the built-in ones, by public imports."""

OWN = """
import contextlib
from dataclasses import dataclass
from pathlib import Path

from pytest_webagent import (
    ActionError, Dependency, Ending, Environment, Evidence, Guard, InputError, Limits, Observation,
    PageSnapshot, Stateless, Task, Verdict,
)


def note(event):
    with Path("events.txt").open("a") as file:
        print(event, file=file)


class Counter(Environment):
    count = 0

    async def open(self):
        return "Count to one, and say so"

    async def observe(self, **options):
        observation = Observation(goal="", url="", title=str(self.count), action_notes="Press +.")
        return PageSnapshot(observation, self.count, str(self.count))

    async def perform(self, action):
        self.count += 1


class OnlyPlus(Guard):
    async def before_action(self, page, observation, action):
        if action.arguments.get("key") == "-":
            raise ActionError("only + is allowed")


@dataclass(frozen=True)
class Counting(Task):
    default_limits = Limits(max_steps=5)
    uses_memory = False

    def environment(self):
        return contextlib.nullcontext(Counter())

    def guards(self):
        return [OnlyPlus()]

    async def grade(self, page, episode, judge):
        config = {"task_id": self.id}
        evidence = Evidence(config, {}, episode.ending.value, episode.answer, episode.url)
        return await evidence.attach_to(self.score(evidence, judge))

    @classmethod
    async def score(cls, evidence, judge):
        return Verdict(evidence.answer == "1")


class Counts:
    name = "counts"
    splits = {"all": ["second", "first"]}

    def __init__(self, down: bool = False):
        self.down = down

    def tasks(self, names, seeds):
        return [Counting("", "http://counter.invalid", id=f"counts/{name}") for name in names]

    def dependencies(self):
        return {"first": [], "second": [Dependency("first", required=True)]}

    def check_sites(self, tasks):
        if self.down:
            raise InputError("the counter is down")


class Presser:
    limits = {"actions": "all"}

    def embed(self, task, limits, environment):
        note(f"embed {task.id} {limits.max_steps} {type(environment).__name__}")

    def release(self):
        note("release")

    def act(self, observation):
        assert "keyboard_press" in observation.allowed_actions.names
        assert "Press +." in observation.action_notes
        if observation.step == 0:
            return "keyboard_press('-')"
        if observation.error:
            note(observation.error)
            return "keyboard_press('+')"
        return f"send_msg_to_user('{observation.title}')"


HEARD = []


@dataclass(frozen=True)
class Talk(Task, Stateless):
    async def open(self, page):
        await page.set_content("<p>Hello</p>")
        return "Ask for the word, and repeat it"

    def hear(self, page, action):
        HEARD.append(action.arguments["text"])

    def replies(self, page):
        return ["The word is plum"] if HEARD == ["Which word?"] else []

    async def poll(self, page):
        return Ending.DONE if "plum" in HEARD else None

    async def grade(self, page, episode, judge):
        return Verdict(HEARD == ["Which word?", "plum"])


class Talks:
    name = "talks"
    splits = {"all": ["word"]}

    def tasks(self, names, seeds):
        return [Talk("", "http://talk.invalid", id="talks/word")]


def asker(observation):
    return f"send_msg_to_user('{'plum' if 'plum' in observation.tree else 'Which word?'}')"
"""


def test_an_environment_a_guard_dependencies_and_an_embedded_agent(project):
    project.write(own=OWN)
    result = project.run("--webagent-benchmark=own:Counts", "--webagent-agent=own:Presser")
    assert [episode["outcome"] for episode in result.episodes] == ["passed", "passed"]
    assert (result.folder / result.episodes[0]["trace"] / "evidence.json").is_file()
    events = (project.path / "events.txt").read_text().splitlines()
    assert events[::3] == ["embed counts/first 5 Counter", "embed counts/second 5 Counter"]
    assert all("only + is allowed" in event for event in events[1::3])
    assert events[2::3] == ["release", "release"]


def test_a_benchmark_can_refuse_to_start(project):
    project.write(own=OWN)
    benchmark = "--webagent-benchmark=own:Counts,down=true"
    result = project.run(benchmark, "--webagent-agent=own:Presser")
    assert "the counter is down" in result.text
    assert result.ret != 0
    assert not (project.path / "events.txt").exists()


def test_a_stateless_task_that_talks_with_the_agent(project):
    project.write(own=OWN)
    result = project.run("--webagent-benchmark=own:Talks", "--webagent-agent=own:asker")
    assert (result.episode["outcome"], result.episode["steps"]) == ("passed", 2)
