import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.observation import Box, Element, Observation
from pytest_webagent.core.truncation import CUT, fit

ROOT = Element("", "RootWebArea", "Page", box=Box(0, 0, 100, 100), visible=True)


def text_of(nodes):
    return Observation(goal="", url="", title="", nodes=nodes).tree


def rows(count, top):
    boxes = (Box(0, (n - top) * 10, 100, 10) for n in range(count))
    return [
        Element(str(n), "link", f"Row {n}", box=box, visible=0 <= box.y < 100, depth=1)
        for n, box in enumerate(boxes)
    ]


def ancestry(nodes):
    path, found = [], {}
    for node in nodes:
        path[node.depth :] = [node.id]
        if node.id:
            found[node.id] = tuple(path)
    return found


@st.composite
def trees(draw):
    texts = st.builds(str.__mul__, st.sampled_from("a\n\0😀"), st.sampled_from([0, 5, 60, 5000]))
    nodes = [Element("", "RootWebArea", draw(texts), properties={"url": draw(texts)})]
    for n in range(draw(st.integers(0, 60))):
        depth, visible = draw(st.integers(1, nodes[-1].depth + 1)), draw(st.booleans())
        nodes.append(Element(str(n), "x", draw(texts), draw(texts), visible=visible, depth=depth))
    return nodes


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(trees(), st.integers(100, 3000))
def test_any_tree_fits_keeps_its_ancestors_and_says_that_it_was_cut(nodes, tokens):
    kept = fit(nodes, tokens)
    assert len(text_of(kept)) <= tokens * 4
    assert ancestry(kept).items() <= ancestry(nodes).items()
    assert any(n.role == CUT for n in kept) == (len(ancestry(kept)) < len(ancestry(nodes)))
    assert len(text_of(fit(kept, 100))) <= 400


def test_a_tree_that_fits_is_untouched():
    nodes = (ROOT, *rows(50, 0))
    assert fit(nodes, len(text_of(nodes)) // 4 + 1) == fit(nodes, None) == nodes


def test_the_view_and_what_is_near_it_stay_and_the_gaps_say_where_they_are():
    kept = fit([ROOT, *rows(1000, 500)], 500)
    assert {str(n) for n in range(490, 520)} <= {node.id for node in kept}
    assert [n.name for n in kept if n.role == CUT] == ["more above", "more below"]
    assert [n.name for n in fit(kept, 100) if n.role == CUT] == ["more above", "more below"]


def test_viewport_only_keeps_the_view_with_its_options():
    lines = rows(30, 10)
    lines.insert(11, Element("seen", "option", "", depth=2))
    lines.insert(1, Element("unseen", "option", "", depth=2))
    kept = fit([ROOT, *lines], None, viewport_only=True)
    assert [n.id for n in kept if n.id] == ["10", "seen", *map(str, range(11, 20))]


def test_a_budget_too_small_for_any_page_is_refused():
    with pytest.raises(InputError, match="at least 100 tokens"):
        fit([ROOT], 5)
