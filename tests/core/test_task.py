import pytest

from pytest_webagent import Task
from pytest_webagent.core.errors import InputError


@pytest.mark.parametrize(
    "settings",
    [
        *[{"check": c} for c in ({}, {"anser": "a"}, {"answer": " "}, {"text": {"p": []}}, "a")],
        *[{"secrets": {"pin": ""}}, {"secrets": {"a b": "x"}}, {"storage_state": "gone.json"}],
        *[{"url": "http://"}, {"url": "http://a:port"}, {"headers": {"A": 1}}, {"clock": 5}],
    ],
)
def test_a_task_refuses_bad_settings(settings):
    with pytest.raises(InputError):
        Task(**{"goal": "Goal", "url": "http://shop.test", **settings})
