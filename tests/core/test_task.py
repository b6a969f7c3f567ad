from dataclasses import dataclass

import pytest

from pytest_webagent import Task
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.task import on_site


@pytest.mark.parametrize(
    "settings",
    [
        *[{"check": c} for c in ({}, {"anser": "a"}, {"answer": " "}, {"text": {"p": []}}, "a")],
        *[{"secrets": {"pin": ""}}, {"secrets": {"a b": "x"}}, {"storage_state": "gone.json"}],
        *[{"url": "http://"}, {"url": "http://a:port"}, {"headers": {"A": 1}}, {"clock": 5}],
        *[{"url": url} for url in ("shop.test/cart", "//other.test", "/\t/other.test", " ", 0)],
        *[{"volatile": v} for v in ("", [" "], [".ad", 1], b".ad", None, 5, {".ad": 1})],
    ],
)
def test_a_task_refuses_bad_settings(settings):
    with pytest.raises(InputError):
        Task(**{"goal": "Goal", "url": "http://shop.test", **settings})


def test_one_volatile_selector_needs_no_list():
    assert Task("Goal", volatile=".ad, .news").volatile == (".ad, .news",)


@pytest.mark.parametrize(
    ("url", "resolved"),
    [("/cart", "/cart"), ("./cart", "/app/cart"), ("?q=1", "/app/?q=1"), ("/", "/")],
)
def test_a_relative_url_is_resolved_against_a_site(url, resolved):
    assert on_site(Task("Goal", url), "http://shop.test/app").url == f"http://shop.test{resolved}"


def test_a_subclass_may_add_a_field_with_no_default():
    @dataclass(frozen=True)
    class Question(Task):
        expected: str

    assert Question("Goal", "http://shop.test", "42").expected == "42"
