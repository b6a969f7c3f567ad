from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.viewer.changes import differing_lines, side_by_side

TREES = st.lists(st.sampled_from(["[1] a", "\t[2] a", "b", "[3] c", ""]), min_size=1).map("\n".join)


@settings(derandomize=True, database=None, deadline=None)
@given(TREES, TREES)
def test_each_side_keeps_its_whole_tree(recorded, today):
    rows = side_by_side(recorded, today)
    for side, tree in enumerate((recorded, today)):
        assert [row[side] for row in rows if row[side] is not None] == tree.split("\n")


def test_ids_depth_and_ports_are_no_difference():
    recorded = "Root url='http://127.0.0.1:1/'\n\t[1] button 'Save'\n\t[2] link 'Old'"
    today = "Root url='http://127.0.0.1:2/'\n\t'Sale'\n\t\t[2] button 'Save'"
    assert differing_lines(recorded, today) == "+ 'Sale'\n- [2] link 'Old'"
