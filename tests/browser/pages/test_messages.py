"""What happens between an action and the next observation: late results and passing messages."""

import pytest

from tests.support.browsing import NOON

CLOCKS = pytest.mark.parametrize("clock", [NOON, None], ids=["virtual", "real"])
TOASTS = """<style>@keyframes flash { 0%, 100% { opacity: 0 } 20%, 80% { opacity: 1 } }</style>
<button onclick="flash(alarm, 'Out of stock')">Order</button>
<button onclick="flash(plain, 'Link copied')">Share</button>
<button onclick="flash(plain, 'Searching', 'Two results')">Search</button>
<button onclick="flash(plain, 'Saving…')">Save</button>
<button onclick="fade.hidden = false">Archive</button><button>Rest</button>
<h1>Archived orders</h1><div id=alarm role=alert></div><p id=plain></p>
<p id=fade hidden style="animation: flash .9s" onanimationend="this.remove()">Archived</p>
<script>const flash = (place, text, next = "") => {
  place.textContent = text; setTimeout(() => place.textContent = next, 450) }</script>"""
LATE = """<div id=host></div><button onclick="worker.postMessage(6)">Sum</button><p id=out></p>
<script>
const root = host.attachShadow({ mode: "closed" });
root.innerHTML = "<div role=menu><button>Close</button></div>";
const menu = root.firstChild;
menu.onclick = () => menu.animate({ opacity: 0.1 }, 300).onfinish = () => menu.remove();
const work = "onmessage = ({ data }) => setTimeout(() => postMessage(data * 7), 300)";
const worker = new Worker(URL.createObjectURL(new Blob([work])));
worker.onmessage = ({ data }) => out.textContent = `Total ${data}`;
worker.postMessage(1);
</script>"""


def messages(observation):
    return [str(line) for line in observation.nodes if not line.id and line.depth == 1]


@CLOCKS
async def test_a_message_that_came_and_went_is_reported_for_its_step(visit, clock):
    v = await visit(TOASTS, clock=clock)
    for _ in range(2):
        assert messages(await v.click("Order")) == ["alert 'Out of stock', gone"]
    assert messages(await v.look()) == ["alert 'Out of stock', gone"]
    assert "Out of stock" not in v.snapshot.text  # It must not satisfy a check.
    assert messages(await v.click("Rest")) == []
    assert messages(await v.click("Share")) == ["status 'Link copied', gone"]
    assert messages(await v.click("Archive")) == ["status 'Archived', gone"]
    assert messages(await v.click("Save")) == messages(await v.click("Search")) == []


async def test_a_message_from_while_the_agent_thought_is_no_part_of_a_step(visit):
    v = await visit(TOASTS)
    await v.page.evaluate(
        "flash(alarm, 'Offline'), new Promise(resolve => setTimeout(resolve, 900))"
    )
    assert messages(await v.click("Rest")) == []


@CLOCKS
async def test_workers_and_animations_in_shadow_roots_are_waited_for(visit, clock):
    v = await visit(LATE, clock=clock)
    assert "Total 7" in v.tree
    assert "Total 42" in (await v.click("Sum")).tree
    assert "menu" not in (await v.click("Close")).tree


async def test_the_browsers_reason_for_refusing_a_form_is_shown_when_it_shows_it(visit):
    v = await visit("""<form><label>Seat <input oninput="
        this.setCustomValidity(/\\d/.test(this.value) ? '' : 'Add the row'); this.checkValidity()
        "></label><button>Book</button></form>""")
    assert messages(await v.on("Seat", "fill", "C")) == []
    assert messages(await v.click("Book")) == ["alert 'Add the row', field='Seat'"]
    assert messages(await v.on("Seat", "fill", "C4")) == []
