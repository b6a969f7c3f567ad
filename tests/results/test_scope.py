import glob
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.results.record import Record
from pytest_webagent.results.scope import Scope, TaskChoice
from tests.support.records import record

FILES = [Path(*parts, "t.py") for n in range(3) for parts in product(("a", "ab"), repeat=n)]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for file in FILES:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["a", "ab", "a*", "?b", "**"]), max_size=2),
    st.sampled_from(["a", "a*", "*", "*.py"]),
)
def test_testpaths_cover_what_pytests_glob_would_have_found(tree, folders, last):
    pattern = "/".join([*folders, last])
    found = glob.glob(pattern, root_dir=tree, recursive=True)  # noqa: PTH207
    absence = Scope(testpaths=[pattern]).absences([], [])
    for file in FILES:
        line = Record(case=f"{file.as_posix()}::test", task="t", agent="a", outcome="passed")
        assert (absence(line) == "gone") == any(map(file.is_relative_to, found))


@pytest.mark.parametrize(
    ("patterns", "why"), [(None, "gone"), ("kept,dr*", "gone"), ("kept", "not selected")]
)
def test_a_dropped_task_is_gone_if_the_run_would_have_chosen_it(patterns, why):
    absence = Scope(choices={"shop": TaskChoice(["shop/kept"], patterns)}).absences([], [])
    assert (absence(record("dropped")), absence(record("kept", seed=7))) == (why, "not selected")


def test_what_the_first_release_stored_is_read():
    scope = Scope.from_json({"folders": ["."], "benchmarks": ["shop"], "tasks": ["shop/kept"]})
    absence = scope.absences([], [])
    assert absence(record("dropped")) == absence(record("x", case="t.py::test")) == "gone"
    skipped = {"case": "c", "task": "t", "agent": "a", "outcome": "skipped"}
    assert Record.from_json(skipped | {"detail": "it requires a, which did not pass"}).counts
    assert not Record.from_json(skipped | {"detail": "not today"}).counts
