import pytest

from pytest_webagent.agents.reference.solutions import best_move, best_probe, warmth


@pytest.mark.parametrize(
    ("board", "move"),
    [
        pytest.param("xx.oo....", 2, id="wins before it blocks"),
        pytest.param("x..oo...x", 5, id="blocks"),
        pytest.param("xo..x...o", (3, 6), id="makes two threats at once"),
    ],
)
def test_tic_tac_toe(board, move):
    assert best_move(board) in (move if isinstance(move, tuple) else (move,))


@pytest.mark.parametrize("hidden", [(0, 0), (149, 119), (75, 60), (5, 110), (140, 33)])
def test_the_hot_spot_is_found_well_within_the_step_limit(hidden):
    spots = [(x, y) for x in range(150) for y in range(120)]
    for _ in range(20):
        probe = best_probe(spots)
        if (signal := warmth(probe, hidden)) == "HOT":
            break
        spots = [spot for spot in spots if warmth(probe, spot) == signal]
    assert signal == "HOT"
