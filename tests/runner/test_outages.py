from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.runner.outages import OutageMonitor


class Timeline:
    """A monitor whose clock moves only when it is told to."""

    def __init__(self, limit=100):
        self.clock = SimpleNamespace(limit=limit, elapsed=0)
        self.monitor = OutageMonitor()
        self.monitor.attach(self.clock)

    def wait(self, seconds):
        self.clock.elapsed += seconds
        return self.clock.elapsed - self.monitor.excused(self.clock.elapsed)

    def request(self, seconds, *, ok, model="m"):
        self.monitor.begin(0, model)
        self.wait(seconds)
        self.monitor.answer(0, model) if ok else self.monitor.fail(0, "HTTP 500")


SECONDS = st.integers(0, 9)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(SECONDS, st.lists(st.tuples(SECONDS, SECONDS), max_size=4), SECONDS)))
def test_the_agent_is_charged_for_its_thinking_and_its_answered_requests(calls):
    timeline = Timeline(limit=10_000)
    for thinking, failures, answering in calls:
        timeline.wait(thinking)
        for failing, backing_off in failures:
            timeline.request(failing, ok=False)
            timeline.wait(backing_off)
        timeline.request(answering, ok=True)
        timeline.monitor.end_step()
    assert timeline.wait(0) == sum(thinking + answering for thinking, _, answering in calls)
    assert not timeline.monitor.handicap(succeeded=False)


@pytest.mark.parametrize(("limit", "patience"), [(1, 15), (600, 600)])
def test_a_request_is_waited_for_only_so_long(limit, patience):
    timeline = Timeline(limit)
    timeline.monitor.begin(0, "m")
    assert (timeline.wait(patience), timeline.monitor.given_up) == (0, "")
    assert timeline.wait(1) > limit
    assert "had not answered" in timeline.monitor.given_up


def test_an_outage_is_waited_out_only_so_long():
    timeline = Timeline()
    timeline.request(1, ok=False)
    assert timeline.wait(199) == 0
    assert timeline.wait(1) > 100
    assert "kept failing for 201 s: HTTP 500" in timeline.monitor.given_up


def test_a_request_that_begins_too_late_excuses_nothing():
    timeline = Timeline()
    timeline.wait(101)
    timeline.request(5, ok=False)
    timeline.monitor.end_step()
    assert (timeline.wait(500), timeline.monitor.handicap(succeeded=False)) == (606, "")


def test_a_step_without_a_reply_voids_a_failure_but_not_a_success():
    timeline = Timeline()
    timeline.request(1, ok=False)
    timeline.monitor.end_step()
    assert timeline.monitor.handicap(succeeded=True) == "HTTP 500"
    timeline.request(1, ok=True)
    timeline.monitor.end_step()
    assert timeline.monitor.handicap(succeeded=True) == ""
    assert timeline.monitor.handicap(succeeded=False) == "HTTP 500"


def test_a_race_and_a_request_sent_ahead_are_no_failures():
    monitor = Timeline().monitor
    monitor.begin(0, "m")
    monitor.begin(1, "m")
    monitor.answer(1, "m")
    monitor.fail(0, "no response", cancelled=True)
    monitor.begin(2, "m")
    monitor.end_step()
    assert monitor.handicap(succeeded=False) == ""
