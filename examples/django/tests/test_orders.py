"""Ordinary tests, with no agent."""

from decimal import Decimal

import pytest
from factories import OrderFactory, ProductFactory
from playwright.sync_api import expect


@pytest.mark.django_db
def test_the_total_is_the_sum_of_the_prices():
    order = OrderFactory()
    order.products.add(ProductFactory(), ProductFactory(name="Red mug", price=Decimal("7.25")))
    assert order.total == Decimal("19.75")


def test_the_cart_needs_a_customer(page, live_server):
    page.goto(f"{live_server.url}/cart")
    expect(page.get_by_role("heading")).to_have_text("Sign in")
