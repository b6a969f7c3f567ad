"""What changes by itself is masked, and nothing else is."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from pytest_webagent.runner.replay.volatile import kinds_in, masked

FORMATS = [
    *("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S"),
    *("%B %d, %Y", "%b. %d, %Y, %I:%M %p", "%A, %d %B %Y", "%a, %d %b %Y %H:%M:%S GMT", "%B %Y"),
    *("%H:%M", "%I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.%f+00:00", "%d-%b-%Y", "© %Y"),
]


@pytest.mark.parametrize("layout", FORMATS)
def test_any_two_moments_read_alike(layout):
    rng, start = random.Random(layout), datetime(2020, 1, 1, tzinfo=UTC)
    moments = (start + timedelta(seconds=rng.uniform(0, 4e8)) for _ in range(60))
    assert len({masked(f"Order 17, as of {each:{layout}} (final)") for each in moments}) == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Seen 3 minutes ago", "Seen just now"),
        ("2h ago", "1 day, 4 hours ago"),
        ("build 9fceb02", "build 1a2b3c4d5e"),
        ("550e8400-e29b-41d4-a716-446655440000", "123E4567-E89B-12D3-A456-426614174000"),
        ("key Zk3vQ9xL0pW7mN2b", "key a8Hs0Kd2LmQ4zX6cV1"),
        ("url='/orders/7/edit?v=3'", "url='/orders/1204/edit'"),
        ("http://a.test/p?tab=mine&sid=91x", "http://a.test/p?sid=7&tab=mine"),
    ],
)
def test_ages_tokens_and_ids_in_links_are_volatile(old, new):
    assert masked(old) == masked(new)
    assert masked(old, kinds_in(old)) != masked(new, kinds_in(old))


@pytest.mark.parametrize(
    "text",
    [
        *("$12.50", "3 items", "Order 1234567", "Code SAVE2024", "ABCD1234", "version 1.2.3"),
        *("May I help?", "Delivery in 3 days", "defaced", "4/5", "url='/orders/new?tab=mine'"),
    ],
)
def test_content_is_not(text):
    assert masked(text) == text
