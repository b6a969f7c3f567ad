"""The image checks of VisualWebArena: questions to the judge, and likeness to a reference."""

import asyncio
import contextlib
import io
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import numpy as np
from PIL import Image as Pillow
from playwright.async_api import Page

from pytest_webagent.benchmarks.hosted import control
from pytest_webagent.benchmarks.hosted.sites import Sites, host_of
from pytest_webagent.benchmarks.webarena.checks import ImageCheck
from pytest_webagent.benchmarks.webarena.reading import page_to_check
from pytest_webagent.core.checks.judging import consult
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop
from pytest_webagent.core.model import Image, Message, Model
from pytest_webagent.core.task import is_address

_BRIEFLY = "Look at the picture and answer in as few words as you can."
_WINDOW = 7
_SOURCES = """found => found.flatMap(
    (each) => (each.tagName === "IMG" ? [each] : [...each.querySelectorAll("img")])
).map((picture) => picture.getAttribute("src"))"""
_UNREADABLE = (OSError, ValueError, Pillow.DecompressionBombError)


async def read_pictures(
    page: Page,
    check: ImageCheck,
    sites: Sites,
    hosts: Collection[str],
    judge: Model | None,
    find: Callable[[str], Path | None],
) -> dict[str, Any]:
    """Collect an image check's evidence: the judge's replies and the best similarity.

    The page's pictures are fetched only from `hosts` and from the hosts of the references.
    """
    async with page_to_check(page, check.url, sites) as target:
        found = target.locator(f"css={check.selector}") if check.selector else None
        sources = await (found or target.get_by_role("img")).evaluate_all(_SOURCES)
        urls = list(dict.fromkeys(urljoin(target.url, each) for each in sources if each))
    allowed = {*hosts, *(host_of(each) for each in check.likenesses if is_address(each))}
    wanted = [url for url in urls if is_address(url) and host_of(url) in allowed]
    loaded = await asyncio.gather(*(asyncio.to_thread(_shown, url, sites) for url in wanted))
    pictures = [picture for picture in loaded if picture is not None]
    reading: dict[str, Any] = {"pictures": len(pictures), "replies": [], "similarity": 0.0}
    for question, expected in check.questions:
        replies = [await _ask(judge, picture, question, expected) for picture in pictures]
        reading["replies"].append(replies)
    for source in check.likenesses if pictures else ():
        reference = await asyncio.to_thread(_reference, source, sites, find)
        for picture in pictures:
            found_now = await asyncio.to_thread(similarity, picture, reference)
            reading["similarity"] = max(reading["similarity"], found_now)
    return reading


def similarity(one: Pillow.Image, other: Pillow.Image) -> float:
    """Return the SSIM of two pictures, as scikit-image computes it, in grey at the larger size."""
    size = max(one.width, other.width), max(one.height, other.height)
    if min(size) < _WINDOW:
        return 0.0
    x, y = (
        np.asarray(each.resize(size, Pillow.Resampling.LANCZOS).convert("L"), dtype=np.float64)
        for each in (one, other)
    )
    mean_x, mean_y, unbiased = _window_means(x), _window_means(y), _WINDOW**2 / (_WINDOW**2 - 1)
    squares = mean_x**2 + mean_y**2
    variances = unbiased * (_window_means(x * x + y * y) - squares)
    covariance = unbiased * (_window_means(x * y) - mean_x * mean_y)
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    luminance = (2 * mean_x * mean_y + c1) / (squares + c1)
    return float((luminance * (2 * covariance + c2) / (variances + c2)).mean())


def download(url: str, sites: Sites) -> bytes:
    return control.expect("GET", url, f"the picture {url}", headers=_headers(url, sites)).content


def _window_means(values: Any) -> Any:
    """Return the mean of every square window of an array, from its cumulative sums."""
    sums, n = np.pad(values, ((1, 0), (1, 0))).cumsum(0).cumsum(1), _WINDOW
    return (sums[n:, n:] - sums[:-n, n:] - sums[n:, :-n] + sums[:-n, :-n]) / n**2


def _headers(url: str, sites: Sites) -> dict[str, str]:
    return sites.headers if host_of(url) in map(host_of, sites.addresses.values()) else {}


def _shown(url: str, sites: Sites) -> Pillow.Image | None:
    """Fetch a picture of the page, or None if it is broken. A silent site is an error."""
    response = control.request("GET", url, f"the picture {url}", headers=_headers(url, sites))
    with contextlib.suppress(*_UNREADABLE):
        return _decoded(response.content)
    return None


def _reference(source: str, sites: Sites, find: Callable[[str], Path | None]) -> Pillow.Image:
    """Load a check's reference picture from its address or from the benchmark's data."""
    try:
        if is_address(source):
            return _decoded(download(source, sites))
        if path := find(source) or find(Path(source).name):
            return _decoded(path.read_bytes())
        problem = "is missing. Run `webagent setup visualwebarena`"
    except _UNREADABLE:
        problem = "is not a picture"
    raise EpisodeStop(Ending.GRADER, f"the reference {source} {problem}")


def _decoded(content: bytes) -> Pillow.Image:
    picture = Pillow.open(io.BytesIO(content))
    picture.load()
    return picture


async def _ask(judge: Model | None, picture: Pillow.Image, question: str, expected: str) -> str:
    """Ask the judge a question about one picture, and return its reply."""
    small, content = picture.convert("RGB"), io.BytesIO()
    small.thumbnail((1024, 1024))
    small.save(content, "JPEG", quality=90)
    prompt = [Message("user", [Image(content.getvalue()), f"{_BRIEFLY}\n{question}"])]
    reply = (await consult(judge, prompt)).strip()
    first = "".join(filter(str.isalpha, reply.lower().partition(" ")[0]))
    if expected.lower() in ("yes", "no") and first not in ("yes", "no"):
        raise EpisodeStop(Ending.GRADER, f"the judge said neither yes nor no: {reply[:200]!r}")
    return reply
