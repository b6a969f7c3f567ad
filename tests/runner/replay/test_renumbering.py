"""Matching a third party's prompts, which hold random ids and the time."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.cassettes.matching import Player
from pytest_webagent.cassettes.messages import Recording, Response
from pytest_webagent.runner.replay.renumbering import Renumbering
from pytest_webagent.runner.replay.requests import loosener

SYSTEM = 'In <browser_state>:\n[12]<div />\nReply {"index": 12}'


def page(ids=(12, 13), tab="0A1B", names=("Keep", "Delete"), day="2026-01-02", more=""):
    lines = "".join(f"\t*[{n}]<button />\n\t\t{name}\n" for n, name in zip(ids, names, strict=True))
    return (
        f"<browser_state>Current tab: {tab}\nTab {tab}: /\n{lines}{more}\nToday:{day}</step_info>"
    )


def call(text, reply=b"", **fields):
    messages = [{"content": SYSTEM}, {"content": text}]
    body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
    content = {"messages": messages, **fields}
    return Recording("POST", "/chat/completions", {}, content, Response(200, (), body), 0)


def chat(*actions):
    return {"choices": [{"index": 12, "message": {"content": json.dumps({"action": actions})}}]}


def replayed(recorded, asked, goal="Keep it", said="", renumbering=None):
    loosen = loosener(goal, f"{goal} {said}", set(), {})
    player = Player([recorded], in_order=False)
    found = player.play_alike(asked, loosen, renumbering or Renumbering())
    return found and found.response.body


IDS = st.lists(st.integers(10, 15), min_size=2, max_size=2, unique=True)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(IDS, IDS, st.integers(0, 1))
def test_a_reply_acts_on_the_same_element_whatever_its_id(then, now, chosen):
    def reply(ids, tab):
        return chat({"click": {"index": ids[chosen]}}, {"switch": {"tab_id": tab}})

    recorded = call(page(then, "0012"), reply(then, "0012"), user="a")
    body = replayed(recorded, call(page(now, "FFC0", day="2027-03-04"), user="b"))
    assert json.loads(body) == reply(now, "FFC0")


def test_ids_are_changed_in_a_tools_arguments_and_across_a_streams_pieces():
    def used(index):
        return {"content": [{"type": "tool_use", "input": {"click": {"index": index}}}]}

    assert json.loads(replayed(call(page(), used(12)), call(page((13, 12))))) == used(13)
    events = (json.dumps({"index": 12, "delta": piece}) for piece in ('{"index": 1', "2}"))
    body = replayed(
        call(page(), "".join(f"data: {e}\n\n" for e in events).encode()), call(page((7, 8)))
    )
    assert body.count(b'{"index": 12,') == 2
    assert b'\\"index\\": 7' in body


def test_the_count_of_nodes_may_differ_and_that_of_links_may_not():
    def counted(links, nodes):
        return call(
            page(more=f"<page_stats>{links} links, {nodes} total elements</page_stats>"), {}
        )

    assert replayed(counted(1, 10), counted(1, 15))
    assert not replayed(counted(1, 10), counted(2, 10))


def test_an_id_of_an_earlier_page_is_followed_into_the_history():
    renumbering = Renumbering()
    assert replayed(call(page(), chat()), call(page((20, 21))), renumbering=renumbering)
    then = call(page((40, 41), more="Clicked index 12"), chat())
    for index, matches in ((20, True), (21, False)):
        now = call(page((50, 51), more=f"Clicked index {index}"))
        assert bool(replayed(then, now, renumbering=renumbering)) is matches


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (page(), page((13, 12), names=("Delete", "Keep"))),
        (page(), page((20, 21), names=("Keep", "Delete all"))),
        (page(), page((20, 20))),
        (page(), page((20, 21, 22), names=("Keep", "Delete", "Keep"))),
        (page(more="Cart [3]<br>"), page(more="Cart [4]<br>")),
        (page(more="Price index 104"), page(more="Price index 105")),
        (page((20, 21)), page((12, 13))),  # The recorded click hit nothing.
        ("[12]<button>", "[13]<button>"),  # How this agent's replies name an id is unknown.
    ],
)
def test_a_changed_element_or_text_is_a_miss(then, now):
    assert replayed(call(then, chat({"click": {"index": 12}})), call(now)) is None


@pytest.mark.parametrize(
    ("goal", "said", "matches"),
    [
        ("Enter 03/04/2016", "Typing 03/04/2016", True),
        ("Book a table for tomorrow", "", False),
        ("Enter the date", "Typing 01/02/2026", False),
    ],
)
def test_the_date_in_a_prompt_counts_only_if_the_task_rests_on_it(goal, said, matches):
    found = replayed(call(page(), chat()), call(page(day="2026-01-03")), goal, said)
    assert bool(found) is matches


def test_a_date_on_the_page_still_counts_beside_a_line_that_tells_the_time():
    then, now = (call(page(more=f"Due 03/0{day}/2016"), chat()) for day in (4, 5))
    assert replayed(then, now, "Enter 03/04/2016") is None


def test_dates_count_for_a_goal_that_asks_for_the_newest():
    recorded = call(page(more="Pot, added 3 May 2030"), chat())
    today = call(page(more="Pot, added 9 May 2030"))
    assert replayed(recorded, today)
    assert not replayed(recorded, today, goal="Which is the newest?")
