"""A stored page reads back as the lines that the agent was shown."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.cassettes import yaml_text
from pytest_webagent.core.observation import Box, Element, Observation
from pytest_webagent.runner.replay import stored_page

TEXTS = st.lists(
    st.sampled_from(
        ["'", '"', "\\", "\n", "\t", ", ", "] ", " value=", ", clickable", "é", "a", "\x85"]
    )
    | st.text(max_size=3),
    max_size=5,
).map("".join)
NUMBERS = st.floats(-1e4, 1e4)
LINES = st.builds(
    Element,
    id=st.sampled_from(["", "12", "ab3", "ok"]),
    role=st.sampled_from(["button", "StaticText", "push button", "generic"]),
    name=TEXTS,
    value=st.none() | TEXTS,
    box=st.none() | st.builds(Box, NUMBERS, NUMBERS, NUMBERS, NUMBERS),
    clickable=st.booleans(),
    visible=st.booleans(),
    properties=st.dictionaries(
        st.sampled_from(["url", "checked", "valuemax"]), TEXTS | st.booleans() | st.integers()
    )
    | st.just({"focused": True, "size": 1.5}),
    depth=st.integers(0, 3),
    drawn=st.booleans(),
)


def through_a_file(nodes, read):
    seen = Observation(goal="", url="http://a/", title="", nodes=tuple(nodes))
    page = yaml_text.load(yaml_text.dump(stored_page.stored(seen, read, {})).encode())
    return seen, stored_page.lines_of(page)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(LINES, max_size=4))
def test_lines_are_read_back_whole_or_without_their_places(nodes):
    seen, lines = through_a_file(nodes, {"nodes"})
    assert lines == seen.nodes
    _, lines = through_a_file(nodes, set())
    assert [(e.id, e.role, e.name, e.value, e.properties, e.depth) for e in lines] == [
        (e.id, e.role, e.name, e.value, e.properties, e.depth) for e in nodes
    ]
