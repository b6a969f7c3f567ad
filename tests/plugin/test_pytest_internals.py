import re
import sys
from pathlib import Path

import pytest

import pytest_webagent
from pytest_webagent.plugin import pytest_internals


@pytest.fixture
def tmp_path(tmp_path):
    return tmp_path


def test_the_definitions_of_a_fixture_are_found_whether_or_not_it_is_used(request):
    modules = [
        each.__module__ for each in pytest_internals.definitions_of(request.node, "tmp_path")
    ]
    assert modules == ["_pytest.tmpdir", __name__]
    assert "tmp_path" in pytest_internals.fixtures_visible_to(request.node)
    used = pytest_internals.fixtures_used_by(request.node)
    assert ("monkeypatch" in used, "tmp_path" in used) == (True, False)


def test_a_skip_is_reported_at_its_test(request):
    call = pytest.CallInfo.from_call(lambda: pytest_internals.skip_at_the_test("why"), "setup")
    path, _, reason = pytest.TestReport.from_item_and_call(request.node, call).longrepr
    assert (path, reason) == (__file__, "Skipped: why")


def test_the_package_is_taken_off_the_list_of_what_pytest_rewrites():
    lists = [each._must_rewrite for each in sys.meta_path if hasattr(each, "_must_rewrite")]
    assert lists
    assert not any("pytest_webagent" in each for each in lists)


def test_no_other_module_uses_a_private_part_of_pytest():
    private = re.compile(
        r"\b(_pytest|_fixturemanager|_fixtureinfo|_getobj|_must_rewrite|_use_item_location)\b"
    )
    files = Path(pytest_webagent.__file__).parent.rglob("*.py")
    assert [path.name for path in files if private.search(path.read_text())] == [
        "pytest_internals.py"
    ]
