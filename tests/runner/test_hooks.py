"""Guards, `on_step` and custom actions."""

import pytest

from pytest_webagent import ActionError, Task, action
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.hooks import Guard
from tests.support.browsing import on, scripted
from tests.support.episodes import CounterTask, counting, play

ADD = "click('add')"


class Notes(Guard):
    def __init__(self, objection=None):
        self.notes, self.pages, self._objection = [], [], objection

    async def before_observation(self, page):
        self.notes.append("look")
        self.pages.append(page)

    async def before_action(self, page, observation, action):
        self.notes.append(f"{observation.step} {action}")
        if self._objection and action.arguments.get("bid") == "flip":
            raise self._objection

    async def after_action(self, page, action, error):
        self.notes.append(f"after: {error}")


async def test_guards_of_the_plan_and_the_task_see_each_stage():
    ours, its, shown = Notes(), Notes(), []

    class Watched(CounterTask):
        def guards(self):
            return [its]

    task, steps = Watched("", "http://counter.invalid"), [[ADD, "click('broken')"]]
    episode = await play(task, scripted(steps), guards=[ours], on_step=shown.append)
    assert ours.notes == its.notes
    assert ours.notes == [
        *("look", f"0 {ADD}", "after: None", "0 click('broken')", "after: it is broken"),
        *("look", "1 send_msg_to_user('done')", "after: None", "look"),
    ]
    assert [(s.actions, s.error) for s in shown] == [(s.actions, s.error) for s in episode.steps]


@pytest.mark.parametrize(
    ("objection", "ending", "outcome"),
    [
        (ActionError("not that"), "answered", "passed"),
        (EpisodeStop(Ending.REFUSED, "not that"), "refused", "passed"),
        (KeyError("not that"), "grader", "error"),
    ],
)
async def test_a_guard_keeps_an_action_from_running(objection, ending, outcome):
    task, shown = counting(), []

    async def show(step):
        shown.append(step)

    agent = scripted([[ADD, "click('flip')", ADD]])
    episode = await play(task, agent, guards=[Notes(objection)], on_step=show)
    assert (episode.ending, episode.outcome) == (ending, outcome)
    assert (task.counter.count, task.counter.side) == (1, 0)
    assert "not that" in shown[0].error
    assert outcome == "error" or episode.text == "1"


async def test_a_guard_is_off_the_agents_clock():
    clocks, readings = [], []

    class Waiting(Guard):
        async def before_action(self, *_):
            readings.extend(clocks[0].remaining for _ in range(2))

    await play(counting(), scripted([]), guards=[Waiting()], on_start=lambda c, _: clocks.append(c))
    assert readings[0] == readings[1]


@action
async def press_button(page, label: str, times: int = 1):
    """Press the button with this label."""
    if times < 1:
        raise ActionError("times must be 1 or more")
    for _ in range(times):
        await page.get_by_role("button", name=label).click(timeout=30_000)
    return f"pressed {times} times"


@action
def divide(a: float, *, by: float):
    """Divide two numbers."""
    return a / by


async def test_custom_actions_on_a_page(launcher, site):
    url = site.page(
        "/",
        """<button onclick="setTimeout(() => n.textContent++, 100)">More</button><p id=n>0</p>
        <button onclick="confirm('Sure?')">Ask</button>""",
    )
    steps = ["press_button('More', 2)", "press_button('More', 0)", "press_button('Ask')"]
    steps += ["press_button('More')", on("OK")]
    guard, limits = Notes(), {"actions": "click,press_button"}
    episode = await play(
        Task("", url), scripted(steps), launcher=launcher, limits=limits, guards=[guard]
    )
    first, second, third, fourth, fifth, last = (step.observation for step in episode.steps)
    assert "press_button(label, times=1): Press the button with this label." in first.action_help
    assert "result 'pressed 2 times', of='press_button'" in second.tree
    assert "'2'" in second.tree
    assert (third.error, "result" in third.tree) == ("times must be 1 or more", False)
    assert "Sure?" in fourth.tree
    assert [page is None for page in guard.pages[2:6]] == [False, True, True, False]
    assert "a dialog is open" in fifth.error
    assert last.error is None


async def test_a_custom_action_must_be_named_and_may_crash():
    agent = scripted(["divide(3, by=2)", "divide(1, by=0)"])
    episode = await play(counting(), agent)
    assert "divide is not allowed here" in episode.steps[0].error
    episode = await play(counting(), agent, limits={"actions": "divide"})
    assert "result '1.5'" in episode.steps[1].observation.tree
    assert episode.ending == "agent_crash"
    assert "the action divide raised ZeroDivisionError" in episode.detail
