"""BrowserGym's seeds, drawn as NumPy's `RandomState` draws them.

Importing NumPy would add a tenth of a second to the first episode of every worker.
"""

import random
from collections.abc import Iterator, Sequence
from functools import cache


@cache
def page_seed(seed: int) -> int:
    """Return the seed of the page's own generator for an episode's seed."""
    return next(_draws(seed, below=1_000_000))


def published_seeds(names: Sequence[str]) -> dict[str, list[int]]:
    """Return each task's five seeds in BrowserGym's list. They are below 34, so some repeat."""
    draws = _draws(42, below=34)
    return {name: [next(draws) for _ in range(5)] for name in names}


def _draws(seed: int, below: int) -> Iterator[int]:
    """Yield what NumPy's `randint` would. Python has the same generator, but seeds it otherwise."""
    state = [seed]
    for index in range(1, 624):
        state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + index) & 0xFFFFFFFF)
    generator = random.Random()
    generator.setstate((3, (*state, 624), None))
    mask = (1 << (below - 1).bit_length()) - 1
    while True:
        if (draw := generator.getrandbits(32) & mask) < below:
            yield draw
