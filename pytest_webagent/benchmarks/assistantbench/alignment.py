"""Pair the items of two lists so that they score the most."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def aligned(given: Sequence[T], expected: Sequence[T], score: Callable[[T, T], float]) -> float:
    """The mean score of the best one-to-one pairing, in which an item left over scores 0."""
    if not given or not expected:
        return 0.0
    table = [[score(each, wanted) for each in given] for wanted in expected]
    if len(expected) > len(given):
        table = [list(column) for column in zip(*table, strict=True)]
    return math.fsum(table[row][column] for column, row in _assign(table).items()) / len(table[0])


def _assign(table: list[list[float]]) -> dict[int, int]:
    """The Hungarian method, for no more rows than columns. Gives the row of each column taken.

    SciPy has it too, but would be the project's largest dependency.
    """
    columns, start = range(len(table[0])), -1
    row_prices, prices = [0.0] * len(table), dict.fromkeys((start, *columns), 0.0)
    owners: dict[int, int] = {}
    for newcomer in range(len(table)):
        owners[start], column, visited = newcomer, start, []
        slack, came_from = dict.fromkeys(columns, math.inf), {}
        while column in owners:
            visited.append(column)
            row = owners[column]
            for other in slack:
                if (cost := -table[row][other] - row_prices[row] - prices[other]) < slack[other]:
                    slack[other], came_from[other] = cost, column
            column = min(slack, key=slack.__getitem__)
            step = slack.pop(column)
            slack = {other: cost - step for other, cost in slack.items()}
            for each in visited:
                row_prices[owners[each]] += step
                prices[each] -= step
        while column != start:
            owners[column], column = owners[came_from[column]], came_from[column]
        del owners[start]
    return owners
