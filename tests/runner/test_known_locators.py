from types import SimpleNamespace

import pytest

from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Element, Observation
from pytest_webagent.core.truncation import CUT
from pytest_webagent.redaction.mask import Mask
from pytest_webagent.runner.known_locators import KnownLocators

CLICK = Action("click", "1")


def page(*roles):
    nodes = tuple(Element("1", role, "Save") for role in ("button", *roles))
    return Observation(goal="", url="", title="", nodes=nodes)


def found(by="role"):
    return {"targets": [{"locator": [{"by": by, "value": "button"}]}]}


def known(recorded):
    cassette = SimpleNamespace(header={}, recorded_header=recorded)
    return KnownLocators(SimpleNamespace(cassette=cassette), Mask({}, {})), cassette.header


def recorded(seen, kept):
    locators, header = known({})
    assert locators.recall(seen, CLICK) is None
    locators.keep(kept)
    return header


def test_a_locator_is_recalled_only_for_the_same_page_and_the_same_actions():
    locators, _ = known(recorded(page(), found()))
    assert locators.recall(seen := page(), CLICK) == found()
    assert locators.recall(seen, CLICK) is None  # The first click may have changed the page.
    assert locators.recall(page("button"), CLICK) is None
    assert locators.recall(page(), Action("click", "2")) is None


def test_nothing_is_kept_that_the_tree_cannot_vouch_for():
    assert recorded(page(), found("css")) == recorded(page(CUT), found()) == {}


@pytest.mark.parametrize("damaged", ["{", "[1]", '{"targets": [1]}', 7])
def test_a_damaged_entry_is_looked_up_again(damaged):
    [key] = recorded(page(), found())["locators"]
    assert known({"locators": {key: damaged}})[0].recall(page(), CLICK) is None
