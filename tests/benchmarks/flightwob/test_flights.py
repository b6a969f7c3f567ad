import json
from dataclasses import replace

import pytest

from pytest_webagent.agents.reference.agent import ReferenceAgent
from pytest_webagent.benchmarks.flightwob import FlightWoB
from pytest_webagent.benchmarks.flightwob.instances import instances
from pytest_webagent.benchmarks.flightwob.task import verdict_for
from pytest_webagent.benchmarks.miniwob import pages
from pytest_webagent.core.actions import Action
from pytest_webagent.core.errors import InputError
from tests.support.browsing import on, scripted
from tests.support.episodes import play

FLIGHTWOB = ("--webagent-benchmark=flightwob", "--webagent-screenshots=off")
# The test instances whose stored answer is not the form that the goal describes.
MISLABELLED = {"AA/51c5d72a92", "Alaska/6b1dc7fd32", "Alaska/c7368d4748", "Alaska/e792c46d6f"}
BOSTON = "Boston, MA (BOS-Logan Intl.)"
QUITTER = "class Quitter:\n    def act(self, observation): return \"report_infeasible('no')\""


def task(name, seed=None):
    return FlightWoB().tasks([name], None if seed is None else [seed])[0]


def test_the_splits_are_upstreams():
    splits = FlightWoB().splits
    sizes = {
        split: [sum(name.startswith(f"{site}/") for name in names) for site in ("AA", "Alaska")]
        for split, names in splits.items()
    }
    assert sizes == {"test": [19, 19], "train": [74, 75], "generated": [0, 0], "all": [93, 94]}
    assert (next(iter(splits)), len(splits["all"])) == ("test", 189)
    assert [task(name).seed for name in ("AA/51c5d72a92", *splits["generated"])] == [None, 0, 0]
    with pytest.raises(InputError, match="flightwob has no list 'browsergym'"):
        FlightWoB().tasks(["Alaska-auto"], "browsergym")


def test_the_strict_rule_departs_only_from_answers_that_depart_from_their_goals():
    departing = {
        name
        for name, each in instances().items()
        if any(
            {*values} != {each.question["request"][key]} for key, values in each.accepted.items()
        )
    }
    assert (len(departing), departing & {*FlightWoB().splits["test"]}) == (20, MISLABELLED)
    assert instances()["Alaska/6b1dc7fd32"].accepted == {  # Its answer has dates in February.
        "SearchFields.DepartureDate": ["3/19/2017"],
        "SearchFields.ReturnDate": ["3/22/2017"],
        "SearchFields.DepartureCity": [
            "Washington, DC (All Airports)",
            "Washington, DC (DCA-Reagan National)",
        ],
        "SearchFields.ArrivalCity": [BOSTON, BOSTON],
    }
    assert instances()["AA/55febab899"].accepted["segments[0].origin"] == ["AUS"]  # Not DFW.


def test_a_missing_field_is_wrong():
    verdict = verdict_for([["from", "BOS"]], {"from": ["BOS"], "to": ["SFO"]}, 0.5)
    assert (verdict.passed, verdict.upstream_passed) == (False, False)
    assert verdict.reason.endswith("to is None, not 'SFO'")


def test_the_reference_agent_is_the_default(project):
    tasks = "--webagent-tasks=AA/51c5d72a92,Alaska-auto", "--webagent-split=all"
    result = project.run(*FLIGHTWOB, *tasks, "--webagent-seeds=4")
    result.assert_outcomes(passed=2)
    assert "this is no model's score" in result.text
    assert [(e["task"], e["reward"], e["upstream_passed"]) for e in result.episodes] == [
        ("flightwob/AA/51c5d72a92", 0.6, False),  # Its answer has the codes in lower case.
        ("flightwob/Alaska-auto", 1, True),
    ]
    assert json.loads(
        result.episodes[-1]["goal"]
    ) == {  # After Math.seedrandom(4), as upstream seeds.
        "Departure City": "Phoenix",
        "Destination City": "Seattle",
        "Ticket Type": "Return flight",
        "Departure Day": 8,
        "Returning Day": 20,
        "Passengers": 3,
        "Seat type": "First",
    }


@pytest.mark.parametrize(
    ("slip", "reward", "wrong"),
    [
        ("+", 20 / 21, "NumberOfTravelers is '2', not '1'"),
        ("Use miles", 1, "IsAwardBooking is 'true', not 'false'"),  # The page overlooks it.
    ],
)
async def test_a_form_with_one_wrong_field_fails(launcher, slip, reward, wrong):
    class Slipping(ReferenceAgent):
        async def act(self, observation):
            if observation.step:
                return await super().act(observation)
            return Action("click", next(e.id for e in observation.elements if e.name == slip))

    requests = []

    async def listen(page):
        page.context.on("request", lambda request: requests.append(request.url))

    episode = await play(
        replace(task("Alaska/4990e37823"), setup=listen), Slipping, launcher=launcher
    )
    assert (episode.ending, episode.passed, episode.reward) == (
        "done",
        False,
        pytest.approx(reward),
    )
    assert episode.verdict.upstream_passed == (reward == 1)
    assert episode.verdict.reason.endswith(wrong)
    assert {url.startswith(f"{pages.ORIGIN}/") for url in requests} == {True}
    first = episode.steps[0].observation
    assert "Las Vegas" in first.goal
    assert "Las Vegas" not in first.tree + first.html
    assert "True:" not in episode.final.tree + episode.final.html  # The page's own corrections.


@pytest.mark.parametrize(
    ("step", "ending", "reward"),
    [
        ("report_infeasible('no')", "infeasible", 0),
        (on("Find Flights"), "done", -1),
        (on("FAQ"), "left_task", -1),
        (f"goto('{pages.ORIGIN}/flight/Alaska/wrapper.html')", "left_task", 0),
    ],
)
async def test_other_ways_to_end_fail(launcher, step, ending, reward):
    agent, limits = scripted([step]), {"actions": "all"}
    episode = await play(task("Alaska/4990e37823"), agent, launcher=launcher, limits=limits)
    assert (episode.ending, episode.reward) == (ending, reward)
    assert (episode.passed, episode.verdict.upstream_passed) == (False, False)


async def test_an_episode_repeats_itself(launcher):
    steps = [on("From", "fill", "San", True), on("To", "fill", "Bos", True), on("Return")]
    agent = scripted(steps)
    first, second = [await play(task("Alaska-auto"), agent, launcher=launcher) for _ in range(2)]
    assert "San Diego, CA" in first.steps[1].observation.tree
    assert first.digest == second.digest


@pytest.mark.slow
def test_the_reference_agent_passes_every_test_instance_and_giving_up_passes_none(project):
    project.write(agents=QUITTER)
    solved = project.run(*FLIGHTWOB, timeout=1800)
    solved.assert_outcomes(passed=38)
    missed = {e["task"] for e in solved.episodes if not e["upstream_passed"]}
    assert missed == {f"flightwob/{name}" for name in MISLABELLED}
    sample = "--webagent-tasks=AA/5*,Alaska/6*", "--webagent-split=test"
    again = project.run(*FLIGHTWOB, *sample, "--webagent-screenshots=on", "-n2")
    digests = {e["task"]: e["digest"] for e in again.episodes}
    assert len(digests) == 5
    assert digests.items() <= {e["task"]: e["digest"] for e in solved.episodes}.items()
    quit = project.run(*FLIGHTWOB, "--webagent-agent=agents:Quitter", timeout=1800)
    quit.assert_outcomes(failed=38)
    assert {(e["ending"], e["upstream_passed"]) for e in quit.episodes} == {("infeasible", False)}
