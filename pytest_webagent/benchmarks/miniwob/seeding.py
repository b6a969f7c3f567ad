"""BrowserGym's seeds, drawn with NumPy's `RandomState` as BrowserGym draws them."""

from collections.abc import Sequence


def page_seed(seed: int) -> int:
    """Return the seed of the page's own generator for an episode's seed."""
    from numpy.random import RandomState  # Slow to import, and listing tasks does not need it.

    return int(RandomState(seed).randint(0, 1_000_000))


def published_seeds(names: Sequence[str]) -> dict[str, list[int]]:
    """Return the five seeds of each task in BrowserGym's list. They are below 34, so some repeat."""
    from numpy.random import RandomState

    generator = RandomState(42)
    return {name: generator.randint(0, 34, 5).tolist() for name in names}
