import asyncio
import sys
import threading

import pytest

from pytest_webagent import Action, Decision, Reply, Task, ToolCall
from pytest_webagent.browser.pages.launch import fresh_page
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.runner.episode import run_episode
from pytest_webagent.runner.plan import Plan
from tests.support.browsing import find, on, scripted
from tests.support.episodes import counting, play

ADD, FLIP, INERT = "click('add')", "click('flip')", "click('inert')"


def raising(error):
    def step(_):
        raise error

    return step


@pytest.mark.parametrize(
    ("steps", "ending", "count"),
    [
        ([ADD, "click('done')"], "done", 2),
        (["click('left_task')"], "left_task", 1),
        (["send_msg_to_user('7')"], "answered", 1),
        (["report_infeasible('no')"], "infeasible", 1),
        ([ADD] * 30, "max_steps", 20),
        ([INERT] * 30, "loop", 4),
        ([FLIP] * 30, "loop", 5),
        (["noop()"] * 30, "loop", 9),
        ([INERT, INERT, INERT, ADD] * 5, "max_steps", 20),
        (["Hello"] * 30, "unparsable", 3),
        (["Hello", "Hello", ADD] * 7, "max_steps", 20),
        ([ADD, raising(EpisodeStop(Ending.REFUSED, "no"))], "refused", 1),
        ([raising(EpisodeStop(Ending.CONTEXT_OVERFLOW, "full"))], "context_overflow", 0),
    ],
)
async def test_an_agents_own_ending_is_graded(steps, ending, count):
    episode = await play(counting(), scripted(steps), limits={"max_steps": 20})
    assert (episode.ending, len(episode.steps), episode.outcome) == (ending, count, "passed")
    assert episode.final.step == count


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (ValueError("oops"), "agent_crash"),
        (SystemExit(0), "agent_crash"),
        (StopIteration(), "agent_crash"),
        (asyncio.CancelledError(), "agent_crash"),
        (KeyboardInterrupt(), "cancelled"),
        *[(EpisodeStop(e, "x"), e) for e in (Ending.PROVIDER, Ending.BUDGET, Ending.CASSETTE_MISS)],
    ],
)
@pytest.mark.parametrize("is_async", [True, False])
async def test_an_error_is_no_score_and_keeps_the_steps(error, ending, is_async):
    def act(observation):
        return raising(error)(None) if observation.step else ADD

    torn_down = []
    task = counting(teardown=lambda: torn_down.append(True))
    episode = await play(task, scripted([ADD, act]) if is_async else act)
    assert (episode.ending, episode.outcome, episode.verdict) == (ending, "error", None)
    assert (len(episode.steps), torn_down) == (1, [True])


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({"setup": lambda: 1 / 0}, "site"),
        ({"teardown": lambda: sys.exit(1)}, "site"),
        ({"counter": None}, "site"),
        ({"check": lambda _: 1 / 0}, "grader"),
        ({"check": lambda _: "yes"}, "grader"),
        ({"check": raising(EpisodeStop(Ending.REFUSED, "the judge refused"))}, "grader"),
    ],
)
async def test_a_broken_task_is_an_error(options, ending):
    episode = await play(counting(**options), scripted([]))
    assert (episode.ending, episode.outcome) == (ending, "error")


async def test_a_constructor_that_raises():
    class Agent:
        def __init__(self):
            Action("no_such_action")

        def act(self, observation): ...

    episode = await play(counting(), Agent)
    assert episode.ending == "agent_crash"
    assert "no_such_action" in episode.detail


async def test_bad_input_is_raised():
    with pytest.raises(InputError, match="wrong"):
        await play(counting(), scripted([raising(InputError("wrong"))]))


async def test_agents_that_hang_time_out_and_are_graded():
    released = threading.Event()

    def blocks(observation):
        released.wait()

    async def waits(observation):
        await asyncio.Event().wait()

    async def will_not_stop(observation):
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.to_thread(released.wait)
        return ADD

    try:
        for agent in (blocks, waits, will_not_stop):
            episode = await play(counting(), agent, limits={"timeout": 0.05})
            assert (episode.ending, episode.outcome, episode.text) == ("timeout", "passed", "0")
    finally:
        released.set()


async def test_an_agent_that_hangs_as_it_is_made_is_graded_on_the_page_as_it_stands(chromium, site):
    released = threading.Event()
    task = Task("Clear it", site.page("/", "Error"), check=lambda end: "Error" not in end.text)
    plan = Plan(
        task=task, make_agent=released.wait, agent_is_async=False, limits=Limits(timeout=0.05)
    )
    try:
        episode = await run_episode(plan, fresh_page(chromium, {}))
    finally:
        released.set()
    assert (episode.ending, episode.outcome, episode.url) == ("timeout", "failed", task.url)


async def test_the_clock_stands_while_the_agent_is_excused():
    clocks, readings = [], []

    async def act(observation):
        with off_the_clock():
            readings.extend(clocks[0].remaining for _ in range(2))
        readings.append(clocks[0].remaining)
        return "send_msg_to_user('')"

    await play(counting(), act, on_start=lambda clock, _: clocks.append(clock))
    assert readings[0] == readings[1] > readings[2]


@pytest.mark.parametrize(
    "nonsense",
    [
        None,
        7,
        b"click('1')",
        {},
        [],
        [[ADD]],
        [ADD, None],
        object(),
        Decision(None),
        Reply(""),
        ToolCall("click", "{"),
        ToolCall("click", {"bid": None}),
        ToolCall("eval", {}),
    ],
    ids=lambda value: type(value).__name__,
)
async def test_nonsense_is_told_to_the_agent(nonsense):
    task = counting()
    episode = await play(task, scripted([nonsense]))
    assert episode.steps[1].observation.error == episode.steps[0].error is not None
    assert (episode.ending, task.counter.performed) == ("answered", [])


@pytest.mark.parametrize(
    ("reply", "limits", "run", "error"),
    [
        ([ADD, ADD], {}, 2, None),
        ([ADD, FLIP, ADD], {}, 2, "click('flip') led to another page. The 1 after it was not run"),
        (["click('broken')", ADD, ADD], {}, 1, "it is broken. The 2 after it were not run"),
        ([ADD, ADD], {"multi_action": False}, 0, "one action per step is allowed"),
        ([ADD, "go_back()"], {"actions": "bid"}, 0, "go_back is not allowed here"),
    ],
)
async def test_several_actions(reply, limits, run, error):
    task = counting()
    episode = await play(task, scripted([reply]), limits=limits)
    assert len(task.counter.performed) == len(episode.steps[0].actions) == run
    told = episode.steps[1].observation.error
    assert error in told if error else told is None


async def test_nothing_runs_after_the_answer():
    task = counting()
    episode = await play(task, scripted([Decision(["send_msg_to_user('7')", ADD], "Done")]))
    assert (episode.answer, episode.steps[0].thought, task.counter.count) == ("7", "Done", 0)


async def test_a_cancelled_episode_can_be_had_with_its_steps():
    hanging, ways_out, torn_down = asyncio.Event(), [], []

    async def act(observation):
        if observation.step == 2:
            hanging.set()
            await asyncio.Event().wait()
        return ADD

    task = counting(teardown=lambda: torn_down.append(True))
    running = asyncio.create_task(play(task, act, on_start=lambda _, end: ways_out.append(end)))
    await hanging.wait()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    episode = ways_out[0](EpisodeStop(Ending.CANCELLED, "interrupted"))
    assert (episode.ending, len(episode.steps), episode.text) == ("cancelled", 2, "2")
    assert torn_down


async def test_text_reaches_the_page_unchanged_and_navigation_ends_a_step(launcher, site):
    text = "a # b\n'c' \"d\" (e] \\n 😀 </action> click('1')"
    site.page("/next", "<button onclick='document.title = 1'>Trap</button>")
    url = site.page(
        "/",
        "<form action=/next><textarea name=t aria-label=Text></textarea><button>Go</button></form>",
    )
    steps = [
        lambda seen: f"<action>fill({find(seen, 'Text').id}, {text!r})</action>",
        lambda seen: [on("Go")(seen), "keyboard_press('Tab')", "keyboard_press('Enter')"],
    ]
    episode = await play(Task("Send it", url), scripted(steps), launcher=launcher)
    assert site.requests[-1].query["t"] == text.replace("\n", "\r\n")
    assert "The 2 after it were not run" in episode.steps[2].observation.error
    assert episode.final.title == ""
