"""Public reference data that is kept beside the checkout, not in it."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared" / "data"


def shared_data(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/data/{name} is not there")
    return SHARED / name
