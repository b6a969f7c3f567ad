from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Element
from pytest_webagent.memory.lesson import Redaction

FIELDS = (
    Element("1", "textbox", "Search"),
    Element("2", "textbox", "", properties={"type": "password"}),
    Element("3", "textbox", "Security code"),
)


def redaction(goal="", *actions, secrets=()):
    step = SimpleNamespace(observation=SimpleNamespace(elements=FIELDS), actions=actions)
    return Redaction(SimpleNamespace(goal=goal, steps=[step]), secrets)


@pytest.mark.parametrize(
    ("goal", "kept"),
    [
        ("Sign in with password swordfish, then pay", "Sign in with password <secret>, then pay"),
        ("My password is 'open sesame'.", "My password is '<secret>'."),
        ("Change the password to Tr0ub4dor&3.", "Change the password to <secret>."),
        ("Use PIN 4821 and cvv: 123", "Use PIN <secret> and cvv: <secret>"),
        ("用密码hunter2登录", "用密码<secret>登录"),
        ("Use password kiss, or token: 7ski", "Use password <secret>, or token: <secret>"),
        ("Pay with 4242 4242 4242 4242", "Pay with <secret>"),
        (
            "Open https://ada:pw@a.test/?access_token=abc",
            "Open https://<secret>@a.test/?access_token=<secret>",
        ),
        ("Paste sk-" + "a1" * 12, "Paste <secret>"),
    ],
)
def test_a_secret_in_a_goal(goal, kept):
    assert redaction(goal).line(goal, 200) == kept


@pytest.mark.parametrize(
    "text",
    [
        "Reset the password for Ada, and pin the message",
        "Type password {{admin}} in the password field; password: {{admin}}",
        "Find order 1234567890123 and the secret garden",
        "Read the user's token's name",
        "Set the passwords policy to 12 characters",
    ],
)
def test_ordinary_words_stay(text):
    assert redaction(text).line(text, 200) == text


def test_a_lesson_about_a_password_stays():
    lesson = "The password was wrong. Fill the password first; the token is missing."
    assert redaction().line(lesson, 200) == lesson


def test_what_was_given_typed_or_exported_is_hidden_wherever_it_stands(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "from-the-shell")
    typed = [Action("fill", "1", "mugs"), Action("fill", "2", "tulip"), Action("fill", "3", "77")]
    hidden = redaction("with password swordfish", *typed, secrets=["a b&c"])
    text = "mugs TULIP 77 1977 a+b%26c swordfish from-the-shell"
    assert hidden.line(text, 200) == "mugs <secret> <secret> 1977" + " <secret>" * 3
    assert redaction("", Action("keyboard_type", "tulip")).line("a tulip", 200) == "a <secret>"


def test_a_secret_is_hidden_before_the_text_is_cut():
    assert "sword" not in redaction(secrets=["swordfish"]).line("x" * 14 + "swordfish", 20)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(st.characters(), max_size=80))
def test_any_text_becomes_one_short_printable_line(text):
    line = redaction(f"password {text}").line(text, 50)
    assert line.isprintable()
    assert len(line) <= 50
