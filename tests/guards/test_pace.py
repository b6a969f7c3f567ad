import math
from itertools import pairwise
from random import Random

from pytest_webagent.core.task import Task
from pytest_webagent.guards.pace import HumanPace, curve
from tests.support.browsing import find, on, scripted
from tests.support.episodes import play

PAGE = """<form action=/sent><input aria-label=Name></form>
<button style="position: fixed; left: 600px; top: 400px"
  onclick="this.innerText = 'Hit'">Far</button>
<script>
  heard = { mousemove: [], drag: [], keydown: [] };
  onmousemove = (event) => heard[event.buttons ? 'drag' : 'mousemove'].push([event.x, event.y]);
  onkeydown = (event) => heard.keydown.push(event.key);
</script>"""


async def test_the_page_hears_a_path_and_each_key(launcher, site):
    heard = {}

    async def listen(page):
        heard.update(await page.evaluate("heard"))

    task = Task("Try", site.page("/", PAGE), teardown=listen)
    steps = [on("Name", "fill", "Ada 李\n"), on("Far"), "mouse_down(50, 99)", "mouse_up(450, 99)"]
    episode = await play(task, scripted(steps), launcher=launcher, guards=[HumanPace(3)])
    assert find(episode.final, "Name").value.strip() == "Ada 李"
    assert find(episode.final, "Hit")
    assert heard["keydown"] == list("Ada ")
    assert len({tuple(point) for point in heard["mousemove"]}) >= 15
    assert {y for _, y in heard["drag"]} == {99}
    assert site.paths == ["/"]


def test_a_path_is_seeded_curved_uneven_and_arrives():
    start, end = (100, 300), (700, 300)
    paths = [curve(start, end, Random(seed)) for seed in range(50)]
    assert paths[7] == curve(start, end, Random(7))
    assert len(set(map(tuple, paths))) == 50
    for path in paths:
        strides = [math.dist(*pair) for pair in pairwise(path)]
        assert path[-1] == end
        assert 15 <= len(path) <= 40
        assert max(abs(y - 300) for _, y in path) > 20
        assert max(strides) > 3 * min(strides)
