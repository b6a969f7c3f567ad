"""Mind2Web-Live's scoring beside WebCanvas's: on URLs as text, and on episodes in Chromium."""

import json
import re
import tempfile
import zlib
from pathlib import Path
from random import Random
from types import SimpleNamespace
from urllib.parse import quote, quote_plus

from pytest_webagent.benchmarks.grading.judge import Judge
from pytest_webagent.benchmarks.mind2web_live import Mind2WebLive
from pytest_webagent.benchmarks.mind2web_live.key_nodes import KeyNode, site_of
from pytest_webagent.browser.pages.discovery import find_browser
from pytest_webagent.browser.pages.launch import Launcher
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.model import Reply
from tests.support.episodes import play
from tests.support.site import Site

URL_FUNCTIONS = ("parse_qs", "urlparse", "unquote")
EPISODES = 25
_PAGE = """<input id=q aria-label=q><input id=zip class=field aria-label=zip>
<button id=near type=button><span>near</span></button>
<button id=edge type=button><b><i><span>edge</span></i></b></button>
<button id=far type=button><b><i><u><span>far</span></u></i></b></button>
<button id=bold type=button><b>bold</b></button><button id=off disabled>off</button>
<ul><li><a id=shop href="/shop?q=red+mug#top">shop</a></li>
<li><a id=cart href=/cart>cart</a></li></ul>"""
_IDS = ("q", "zip", "near", "edge", "far", "bold", "off", "shop", "cart")
_PATHS = (
    *(f"#{name} " for name in _IDS),
    *("#near >span", "#edge span", "#far span", "#bold >b", ".field ", "button", "ul", "#1", ""),
    *("ul >li:nth-child(2)>a:nth-child(1)", "#absent"),
)
_VALUES = ("mug", "red mug", "Mug", "90028", "", "near", "shop")


def _opinion(rule, value):
    """Both sides get the same made-up judge. It ignores the site's port, which is new each run."""
    case = re.sub(r"(?<=127\.0\.0\.1):\d+", "", f"{rule}|{value}")
    return (0, 0.35, 0.8, 1)[zlib.crc32(case.encode()) % 4]


async def _their_judge(request):
    return f"```{_opinion(*request)}```", None


class _OurJudge:
    async def complete(self, prompt):
        return Reply(f"SCORE: {_opinion(**json.loads(prompt[-1].content))}")


JUDGE = {
    "semantic_match_llm_request": _their_judge,
    "SemanticMatchPromptConstructor": lambda: SimpleNamespace(construct=lambda v, r: (r, v)),
}


async def compare(upstream, checkout):
    on_urls = [case async for case in _on_urls(upstream, checkout)]
    return on_urls + [case async for case in _in_browser(upstream)]


def _result(kind, ours, theirs, case):
    if ours != theirs:
        return "DIFFER", (case, ours, theirs)
    return f"{kind} agree on {'0' if not ours else '1' if ours == 1 else 'partial credit'}", None


async def _on_urls(upstream, checkout):
    """Each URL node of the checkout's tasks, on its task's URLs and on changed ones."""
    for file in sorted((checkout / "data" / "example").glob("*.json")):
        configs, rows = Mind2WebLive(str(file)).configs.values(), json.loads(file.read_bytes())
        for config, row, (*_, steps) in zip(configs, rows, upstream.read_file(file), strict=True):
            own = [each["content"]["url"] for each in row["evaluation"]]
            for fields, step in zip(config["nodes"], steps, strict=True):
                node = KeyNode(**fields)
                for url in _urls(own, node) if node.subject == "url" else ():
                    [theirs], _ = await upstream.step_evaluate(SimpleNamespace(url=url), [{**step}])
                    ours = await node.score([{"url": url}], Judge(_OurJudge(), {}))
                    yield _result("URLs", ours, theirs["score"], (node, url))
                    if site_of(url) != upstream.get_netloc(url):
                        yield "DIFFER", url


def _urls(own, node):
    for url in own:
        yield from (url, url.upper(), url.partition("?")[0], url.replace("www.", "m."))
    key = quote(node.key or "q")
    for value in (node.reference, node.reference.swapcase(), f"{node.reference}x", ""):
        for text in (quote(value), quote_plus(value), quote(quote(value))):
            for rest in (text, f"#{text}", f"?{key}={text}", f"?{key}=x&{key}={text}"):
                yield f"https://www2.made-up.test/{rest}"


def _node(random):
    kind = random.choice(["url", "element_path", "element_path", "element_value", "element_value"])
    rule = random.choice(["exactly", "included", "semantic"])
    content = {"netloc": random.choice(["127"] * 7 + ["shop"])}
    if kind == "url":
        content["key"] = random.choice(["", "q"])
        content["reference_answer"] = random.choice(["/shop", "/cart", "#top", "red mug", "mug"])
    elif kind == "element_path":
        rule = random.choice(["exactly"] * 9 + ["included"])
        content["reference_answer"] = random.choice(_PATHS)
    else:
        content["reference_answer"] = random.choice(_VALUES)
        content |= random.choice([{}, {"path": random.choice(_PATHS[:2] * 9 + _PATHS)}])
    return {"match_function_name": f"{kind}_{rule}_match", "method": "selector", "content": content}


class _Player(Guard):
    """Acts at random, and has upstream score each step before it is carried out."""

    def __init__(self, upstream, steps, random):
        self._upstream, self.steps, self._random = upstream, steps, random

    async def act(self, seen):
        name, self._value = self._random.choice(_IDS), self._random.choice(_VALUES)
        self._path = f"#{name}"
        bid = next(each.id for each in seen.elements if each.name == name)
        if seen.step == 6:
            self._path, self._value = None, ""
            return "send_msg_to_user('Done')"
        if name in _IDS[:2]:
            return f"fill({bid!r}, {self._value!r})"
        self._value = name
        return f"click({bid!r})"

    async def before_action(self, page, observation, action):
        await self._upstream.step_evaluate(page, self.steps, self._path, self._value)


async def _in_browser(upstream):
    random, launcher = Random(0), Launcher(find_browser())
    with Site() as site, tempfile.TemporaryDirectory() as folder:
        for path in ("/", "/shop", "/cart"):
            site.page(path, _PAGE)
        row = {"task": "Wander", "reference_task_length": 5}
        rows = [
            {**row, "index": n, "evaluation": [_node(random) for _ in range(40)]}
            for n in range(EPISODES)
        ]
        (file := Path(folder, "tasks.json")).write_text(json.dumps(rows))
        benchmark = Mind2WebLive(str(file), site.url())
        tasks = benchmark.tasks(benchmark.splits["all"], None)
        for task, (*_, steps) in zip(tasks, upstream.read_file(file), strict=True):
            player, judge = _Player(upstream, steps, random), _OurJudge()
            options = {"guards": [player], "judge": judge, "limits": {"loop_limit": 0}}
            episode = await play(task, player, launcher=launcher, **options)
            trail = json.loads(episode.verdict.attachments["evidence.json"])["readings"]["trail"]
            for fields, step in zip(task.config["nodes"], steps, strict=True):
                ours = await KeyNode(**fields).score(trail, Judge(judge, {}))
                yield _result("nodes in episodes", ours, step["score"], (fields, trail))
            theirs = sum(step["score"] for step in steps) / len(steps)
            yield _result("episodes", round(episode.reward, 9), round(theirs, 9), task.id)
    await launcher.close()
