from math import ceil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.models.image_sizes import largest_size


@pytest.mark.parametrize(
    ("model", "sent", "seen"),
    [
        ("claude-sonnet-4-6", (1280, 720), (1280, 720)),
        ("claude-sonnet-4-6", (1920, 1080), (1456, 819)),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", (1080, 1920), (819, 1456)),
        ("claude-sonnet-5-5", (1920, 1080), (1920, 1080)),
        ("anthropic/claude-opus-4.7", (3840, 2160), (2576, 1449)),
        ("local", (3840, 2160), (3840, 2160)),
    ],
)
def test_a_picture_is_shrunk_only_as_far_as_its_model_needs(model, sent, seen):
    assert largest_size(model, *sent) == seen


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(1, 9000), st.integers(1, 9000))
def test_any_size_comes_within_the_limits_and_then_stays(width, height):
    across, down = size = largest_size("claude-haiku-4-5", width, height)
    assert 1 <= min(size) <= max(size) <= 1568
    assert ceil(across / 28) * ceil(down / 28) <= 1568
    assert abs(across * height - down * width) <= max(width, height)
    assert largest_size("claude-haiku-4-5", *size) == size
