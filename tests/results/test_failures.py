import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.results.failures import failure_groups, failure_lines, without_particulars
from tests.support.records import record, records

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "general"),
    [
        ("element 123 is covered by element a45.", "element * is covered by element *."),
        ("a reward of -0.5, and asks for 1", "a reward of *, and asks for *"),
        ("url: expected 'a', 'b' or 'c', found \"it's\"\nmore", "url: expected *, found *"),
        ("it's HTTP 404 at http://127.0.0.1:80/a", "it's HTTP 404 at *"),
        ("fill('12', 'a text that was cut sh", "fill(*"),
    ],
)
def test_particulars_are_left_out(text, general):
    assert without_particulars(text) == general


@quick
@given(*[st.text('a1 \x27"\\\n,é', max_size=20)] * 2, st.integers() | st.floats(-1e6, 1e6))
def test_no_value_changes_the_general_text(wanted, found, number):
    text = f"text: expected {wanted!r} in row {number}, found {found!r}"
    assert without_particulars(text) == "text: expected * in row *, found *"


def test_each_failure_is_in_one_group_whatever_the_order():
    def stuck(n, error):
        more = {"repeated_action": f"click('{n}')", "reason": "url: no" if n else "text: no"}
        return record(f"stuck{n}", "F", ending="loop", last_error=error, **more)

    def wrong(n, **more):
        return record(f"wrong{n}", "F", ending="answered", reason=f"answer: not '{n}'", **more)

    episodes = [
        stuck(0, "element 7 is hidden"),
        stuck(1, "element 300 is hidden"),
        stuck(2, "click('2'): element 2 is hidden. The 2 after it were not run"),
        stuck(3, "element 3 is disabled"),
        wrong(0),
        wrong(1, repeated_action="scroll(0, 100)", last_error="it is hidden"),
        *records("EEEEPSU", detail="HTTP 500 for req_1"),
    ]
    groups = failure_groups(episodes)
    assert [(group.broken, len(group.records), group.title) for group in groups] == [
        (False, 3, "loop: repeating click(*); last error: element * is hidden"),
        (False, 2, "answered: check: answer: not *"),
        (False, 1, "loop: repeating click(*); last error: element * is disabled; check: url: no"),
        (True, 4, "provider: HTTP 500 for *"),
    ]
    random.Random(0).shuffle(episodes)
    assert failure_groups(episodes) == groups


def test_the_lines_are_brief_and_hold_no_control_code():
    episodes = [*records("FF", reason="bad\x1b[m"), record("x", "F"), record("y", "E")]
    assert [*failure_lines(episodes, most=1)] == [
        "failures, by what they share:",
        r"  2  max_steps: check: bad\x1b[m (shop/t0-seed0, ...)",
        "  and 1 more, in other groups",
    ]
