"""Tests in which an agent does one step on the test's own page."""

import pytest
from factories import OrderFactory
from playwright.sync_api import expect

pytestmark = pytest.mark.agent


def test_checkout(page, live_server, webagent, customer, mug):
    order = OrderFactory(customer=customer)
    order.products.add(mug)
    page.goto(f"{live_server.url}/cart")

    webagent.run('Click on "Check out" button.', page=page)

    expect(page.get_by_role("heading")).to_have_text("Thank you")
    order.refresh_from_db()
    assert order.placed


def test_a_guest_sees_the_price(page, live_server, webagent, mug):
    page.goto(live_server.url)

    episode = webagent.run("What is the price of the blue mug?", page=page)

    assert str(mug.price) in episode.answer
