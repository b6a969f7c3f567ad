import html
import json
from urllib.parse import quote, quote_plus

from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.actions import Action
from pytest_webagent.redaction.mask import Mask

ENCODERS = [
    str,
    str.upper,
    quote,
    quote_plus,
    html.escape,
    lambda text: quote(text, safe="&'@"),
    lambda text: quote(quote(text)),
    lambda text: json.dumps(text)[1:-1],
    lambda text: repr(text)[1:-1],
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text("aZ9 &<>\"'\\/%+@.ß€😀", max_size=10))
def test_a_secret_is_hidden_however_it_is_escaped(middle):
    secret = f"Q{middle}7"
    mask = Mask({"pin": secret}, {})
    for encode in ENCODERS:
        assert mask.hide(f"= {encode(secret)};") == "= {{pin}};"


def test_hiding_twice_changes_nothing():
    mask = Mask({"password": "password", "long": "password-2"}, {})
    once = mask.hide("password password-2")
    assert once == mask.hide(once) == "{{password}} {{long}}"
    assert not mask.shows_secret(once)


def test_a_secret_is_revealed_only_in_typed_text():
    mask = Mask({"pin": r"a\1{{other}}", "other": "zzz"}, {})
    assert mask.reveal(Action("fill", "3", "{{pin}}!")).arguments["value"] == r"a\1{{other}}!"
    for action in (Action("goto", "http://a.test/{{pin}}"), Action("send_msg_to_user", "{{pin}}")):
        assert mask.reveal(action) == action


def test_an_alias_stands_for_a_whole_address():
    mask = Mask({}, {"http://127.0.0.1:80": "http://shop.test"})
    assert mask.hide("http://127.0.0.1:80/a http://127.0.0.1:8023") == (
        "http://shop.test/a http://127.0.0.1:8023"
    )
    assert mask.reveal(Action("goto", "http://shop.test/a")) == Action(
        "goto", "http://127.0.0.1:80/a"
    )


def test_a_field_that_holds_part_of_a_secret():
    mask = Mask({"pin": "admin-90210"}, {})
    assert mask.hide_entry("admin-9021") == mask.hide_entry("admin", full=True) == "{{pin}}"
    assert mask.hide_entry("admin") == "admin"
