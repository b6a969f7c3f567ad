import asyncio
import json
from types import SimpleNamespace

import pytest

from pytest_webagent.browser.network.filter import MESSAGE, Write
from pytest_webagent.browser.pages.hang_guard import HangGuard
from pytest_webagent.browser.pages.tab import WaitClock
from pytest_webagent.guards.control import Control, Field, Form
from pytest_webagent.guards.rules import is_harmless_control, is_harmless_write

SEARCH = Form(True, "/find", "", [Field(["q"])])


def button(label, **more):
    return Control("button", [label], **more)


def test_only_listed_controls_are_harmless():
    labels = """Add to cart, Add 2 mugs to basket, Search, Suchen, Sign in, Remove filter,
        Remove tag, Next post, Sent, Deleted items, Payment methods, Purchase history,
        Cancel editing, How to delete your account, Accept all cookies, Load more, 加入购物车"""
    harmless = [
        *map(button, labels.split(",")),
        button("Submit", form=SEARCH),
        button("Cancel", in_dialog=True),
        button("Yes", in_dialog=True, context="Remove this filter?"),
        Control(field=Field(["Postcode"])),
        Control(field=Field(["Promo code"])),
    ]
    labels = """Löschen, Save, OK, Continue, Cancel, Add to cart and buy, Search and replace,
        Close issue, 保存设置"""
    others = [
        *map(button, labels.split(",")),
        button("Löschen", form=SEARCH, field=Field(["q"])),
        button("OK", in_dialog=True, context="Wirklich löschen?"),
        Control("button", hints=["icon-7"]),
        Control(field=Field(["Name"])),
        Control(),
    ]
    assert [each for each in harmless + others if is_harmless_control(each)] == harmless


def test_only_analytics_upkeep_and_queries_are_harmless_writes():
    def post(path, body="", method="POST"):
        return Write(method, f"https://shop.example{path}", body)

    def graphql(*queries):
        return post("/graphql", json.dumps([{"query": query} for query in queries]))

    def message(text):
        return Write(MESSAGE, "wss://shop.example/ping", text)

    harmless = [
        *map(post, ["/g/collect?v=2", "/api/heartbeat/", "/analytics/v1/events", "/matomo.php"]),
        graphql("query Cart { cart { id } }", "{ me }"),
        *map(message, ["3", "ping", '{"type": "pong"}']),
    ]
    others = [
        *map(post, ["/shipping", "/analytics/reports/3/drop", "/events", "/drop?from=/ping"]),
        post("/metrics", method="DELETE"),
        post("/sql", '{"query": "drop table users"}'),
        post("/sql", "[" * 2000),
        graphql("{ me }", "mutation { drop }"),
        *map(message, ['42["drop"]', '{"type": "drop"}']),
    ]
    assert [each for each in harmless + others if is_harmless_write(each)] == harmless


@pytest.mark.parametrize("asking", [True, False])
async def test_the_hang_limit_waits_while_a_person_is_asked(asking):
    clock, other = WaitClock(), WaitClock()
    tabs = SimpleNamespace(interrupted=asyncio.Event(), crashed=False, dialogs=[], all=[])
    hang_guard, answer = HangGuard(tabs, None, 0.01, clock), asyncio.Event()
    with (clock if asking else other).stopped():
        waiting = asyncio.create_task(hang_guard(answer.wait()))
        # A limit that starts later and is longer runs out first only if this one stands still.
        later = asyncio.create_task(HangGuard(tabs, None, 0.1, WaitClock())(answer.wait()))
        await asyncio.gather(later, return_exceptions=True)
        answer.set()
        [result] = await asyncio.gather(waiting, return_exceptions=True)
    assert (result is True) is asking
