"""Every use of pytest's private API. pyproject.toml bounds the versions that it is tested with."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import pytest

# pytest would rewrite the asserts of this whole package, which has none for users to read. Where it
# cannot cache the result, that costs a second at every start. It has no public way to decline.
for _finder in sys.meta_path:
    getattr(_finder, "_must_rewrite", set()).discard("pytest_webagent")


def definitions_of(item: pytest.Item, name: str) -> list[Callable[..., object]]:
    """The functions that define a fixture for a test, whether or not the test uses it."""
    return [each.func for each in item.session._fixturemanager.getfixturedefs(name, item) or ()]


def fixtures_used_by(item: pytest.Item) -> Mapping[str, Sequence[Callable[..., object]]]:
    """For each fixture that a test uses and that exists, the functions that define it."""
    found = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return {name: [each.func for each in definitions] for name, definitions in found.items()}


def fixtures_visible_to(item: pytest.Item) -> list[str]:
    """The names of all fixtures that a test could use."""
    definitions = item.session._fixturemanager._get_all_fixture_defs_for_node(item)
    return sorted({each.argname for each in definitions})


def skip_at_the_test(reason: str) -> NoReturn:
    """Skip the running test, and have pytest report the test's own location and not this one."""
    raise pytest.skip.Exception(reason, _use_item_location=True)
