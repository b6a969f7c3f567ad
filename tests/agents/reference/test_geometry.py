import cmath
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_webagent.agents.reference.solutions import point_towards, sides_of
from pytest_webagent.core.observation import Box

AREA = Box(3, 78, 90, 90)
angles = st.floats(0, cmath.tau)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(3, 7), angles)
def test_sides_are_counted_at_any_rotation(sides, turn):
    corners = [80 + 50j + cmath.rect(50, turn + cmath.tau * i / sides) for i in range(sides + 1)]
    points = [a + (b - a) * t / 90 for a, b in pairwise(corners) for t in range(90)]
    pixels = {complex(round(point.real), round(point.imag)) for point in points}
    assert sides_of(list(pixels), range(3, 8)) == sides


@settings(derandomize=True, max_examples=20, deadline=None)
@given(angles)
def test_a_point_is_found_within_a_degree_of_any_direction(angle):
    origin, direction = complex(*AREA.center), cmath.rect(1, angle)
    point = point_towards(origin, [direction], AREA)
    assert cmath.phase((point - origin) / direction) == pytest.approx(0, abs=cmath.pi / 180)


def test_at_an_edge_the_direction_with_room_is_taken():
    point = point_towards(3 + 120j, [-1, 1], AREA)
    assert point.imag == 120
    assert AREA.x < point.real < AREA.right
