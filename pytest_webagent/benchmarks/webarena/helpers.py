"""The `func:` helpers that the checks of a WebArena task may call."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from playwright.async_api import Page

from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.login import ACCOUNTS
from pytest_webagent.benchmarks.hosted.sites import Sites
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop

PAGE = "__page__"
_HELPERS = files(__package__).joinpath("helpers.js").read_text(encoding="utf-8")
_LAST_URL = "__last_url__"
_NEWEST_ORDER = {
    "searchCriteria[sortOrders][0][field]": "created_at",
    "searchCriteria[sortOrders][0][direction]": "DESC",
    "searchCriteria[pageSize]": "1",
}


class Helper(NamedTuple):
    """The signature and implementation of one `func:` helper."""

    arity: int
    """The number of texts that the helper takes."""
    function: Callable[..., str] | None = None
    """The helper, which takes the sites and its texts. If None, helpers.js implements it."""

    @property
    def reads_page(self) -> bool:
        return self.function is None


@dataclass(frozen=True)
class Call:
    """A parsed call of a `func:` helper, which is run by awaiting it with a page."""

    name: str
    arguments: tuple[str, ...]

    async def __call__(self, page: Page, sites: Sites) -> Any:
        arguments = [each.replace(_LAST_URL, page.url) for each in self.arguments]
        if (function := HELPERS[self.name].function) is None:
            return await page.evaluate(_HELPERS, [self.name, *arguments])
        try:
            return await asyncio.to_thread(function, sites, *arguments)
        except (LookupError, ValueError, TypeError) as error:
            message = f"{self.name} got an answer from the site that it cannot read: {error!r}"
            raise EpisodeStop(Ending.SITE, message) from None


def _shop(sites: Sites, path: str, **query: str) -> Any:
    """Send a GET to the shop's Magento REST API as its administrator, and return the JSON."""
    sites.require(["shopping"])
    base, admin, headers = sites.addresses["shopping"], ACCOUNTS["shopping_admin"], sites.headers
    what = f"the API of {sites.variable('shopping')}"
    account = {"username": admin.user, "password": admin.password}
    login = f"{base}/rest/default/V1/integration/admin/token"
    token = control.expect("POST", login, what, json=account, headers=headers).json()
    # A gateway that takes Authorization for itself passes the other header on in its place.
    taken = "authorization" in map(str.lower, headers)
    headers |= {"X-Backend-Authorization" if taken else "Authorization": f"Bearer {token}"}
    url = f"{base}/rest/V1/{path}"
    return control.expect("GET", url, what, params=query, headers=headers).json()


def _latest_order_url(sites: Sites) -> str:
    number = int(_shop(sites, "orders", **_NEWEST_ORDER)["items"][0]["increment_id"])
    return f"{sites.addresses['shopping']}/sales/order/view/order_id/{number}/"


def _latest_review(field: str, sites: Sites, sku: str) -> str:
    reviews = _shop(sites, f"products/{quote(sku, safe='')}/reviews")
    if not reviews:
        return ""
    if field == "rating":
        return next((str(rating["percent"]) for rating in reviews[-1]["ratings"]), "")
    return str(reviews[-1][field])


def _post_url(_: Sites, url: str) -> str:
    """Return the address of the forum post that a comment's or other page's URL belongs to."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        _root, kind, forum, post, *_rest = parts.path.split("/")
        if kind == "f":
            return f"{parts.scheme}://{parts.netloc}/f/{forum}/{post}/"
    return url


HELPERS = {
    "get_query_text": Helper(1),
    "get_query_text_lowercase": Helper(1),
    "gitlab_get_project_memeber_role": Helper(1),
    "reddit_get_latest_comment_content_by_username": Helper(1),
    "reddit_get_parent_comment_username_of_latest_comment_by_username": Helper(1),
    "reddit_get_post_url": Helper(1, _post_url),
    "shopping_get_latest_order_url": Helper(0, _latest_order_url),
    "shopping_get_num_reviews": Helper(0),
    "shopping_get_order_product_name_list": Helper(0),
    "shopping_get_order_product_option": Helper(2),
    "shopping_get_order_product_quantity": Helper(1),
    "shopping_get_product_attributes": Helper(1),
    "shopping_get_product_price": Helper(0),
    "shopping_get_rating_as_percentage": Helper(0),
    "shopping_get_sku_latest_review_author": Helper(1, partial(_latest_review, "nickname")),
    "shopping_get_sku_latest_review_rating": Helper(1, partial(_latest_review, "rating")),
    "shopping_get_sku_latest_review_text": Helper(1, partial(_latest_review, "detail")),
}
