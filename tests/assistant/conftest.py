import os
from unittest import mock

import pytest

from tests.support.site import Site


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder. What its `.env` sets is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield tmp_path


@pytest.fixture
def shop():
    with Site() as site:
        site.page(
            "/",
            "<h1>Shop</h1><p>Mug: 12.50</p><a href=/cart>Cart</a>"
            "<form method=post action=/order><button>Place order</button></form>",
        )
        site.page("/cart", "<h1>Shop</h1><p>Basket 20481</p><p>One blue mug</p>")
        site.page("/order", "<p>Thank you</p>")
        yield site
