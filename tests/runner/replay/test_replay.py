"""A recorded episode on a site that has changed: what passes, and which red the rest is."""

import pytest
import yaml

from pytest_webagent.core.errors import InputError
from pytest_webagent.runner.replay import replay
from tests.support.browsing import NOON

BANNER = "<p>Sale ends soon</p><nav><a href='/help'>Help</a></nav>"
ADD = "cart.textContent = `In the cart: ${this.dataset.k}`"
IN_CART = {"text": "In the cart: Mug"}


def shop(*products, add=ADD, price="$5.00", footer="Updated 3 May 2030, 09:15"):
    rows = "".join(
        f'<tr><td>{name}<td>{price}<td><button data-k="{name}" onclick="{add}">Add</button>'
        for name in products or ("Pot", "Mug", "Jug")
    )
    return f"<h1>Shop</h1><table>{rows}</table><p id=cart>Empty</p><footer>{footer}</footer>"


def outcome(episode):
    return (
        episode.ending.value if episode.ending.is_error else f"{episode.outcome} {episode.replay}"
    )


async def test_an_action_follows_its_row_and_never_lands_on_another(stage):
    recorded = await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    exact = await stage.replay(shop())
    assert (outcome(exact), exact.digest, exact.changes) == ("passed exact", recorded.digest, ())

    moved = await stage.replay(BANNER + shop("Cup", "Jug", "Pot", "Mug", price="$6.00"))
    assert (outcome(moved), stage.hits) == ("passed adapted", ["Mug"])
    change, step = moved.changes[0], moved.steps[0]
    assert change.recorded_tree == recorded.steps[0].observation.tree
    assert change.recorded_targets == (recorded.steps[0].actions[0].arguments["bid"],)
    assert change.targets == (step.actions[0].arguments["bid"],) != change.recorded_targets
    assert "Cup" in step.observation.tree

    for page, cause in [
        (shop("Pot", "Mug XL", "Jug"), "no element fits"),
        (shop("Mug", "Mug"), "2 elements fit"),
        (shop().replace(">Add<", ">Buy<"), "nearest:  button 'Buy'"),
    ]:
        changed = await stage.replay(page)
        assert (outcome(changed), stage.hits, changed.steps) == ("site_changed", [], ())
        assert cause in changed.detail
        assert "recorded: button 'Add' beside 'Mug'" in changed.detail
        assert changed.changes[0].nearest


async def test_content_matching_takes_any_change_for_a_miss(stage):
    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    assert outcome(await stage.replay(shop(), match="content")) == "passed exact"
    assert outcome(await stage.replay(BANNER + shop(), match="content")) == "cassette_miss"


async def test_a_changed_agent_is_a_miss_whether_or_not_the_page_changed(stage):
    class Wordy(stage.Agent):
        preamble = "Think first."

    class Contrary(stage.Agent):
        async def act(self, observation):
            return (await super().act(observation)).text.replace("click", "dblclick")

    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    for options, cause in [
        ({"agent": Wordy}, "+ Think first."),
        ({"goal": "Do it twice"}, "+ Do it twice"),
        ({"agent": Contrary}, "the agent chose dblclick"),
        ({"limits": {"observation_tokens": 900}}, "observation_tokens is 900 and was 20000"),
    ]:
        episode = await stage.replay(BANNER + shop(), **options)
        assert (outcome(episode), stage.hits) == ("cassette_miss", [])
        assert cause in episode.detail
        assert "Sale" not in episode.detail

    in_order = await stage.replay(BANNER + shop("Mug", "Pot"), agent=Wordy, match="order")
    assert (in_order.passed, stage.hits, len(in_order.drift)) == (True, ["Mug"], 2)


async def test_a_dead_button_fails_its_check_and_is_red_without_one(stage):
    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    broken = await stage.replay(shop(add=""))
    assert (outcome(broken), broken.passed_when_recorded) == ("failed adapted", True)
    unchecked = await stage.replay(shop(add="", footer="Updated 4 May 2030, 10:00"), check=None)
    assert outcome(unchecked) == "site_changed"
    assert "no longer changes the page" in unchecked.detail
    assert "Healing does not apply" in unchecked.detail


def saving(message, role="status"):
    say = f"note.role = '{role}'; note.textContent = '{message}'; out.textContent = 'Kept'"
    return f'<button onclick="{say}">Save</button><p id=note></p><p id=out></p>'


async def test_another_message_or_a_new_alert_is_a_change_unless_a_check_fails(stage):
    await stage.record(saving("Saved #17 at 10:01"), "click(<<Save>>)")
    assert outcome(await stage.replay(saving("Saved #18 at 11:30"))) == "ungraded adapted"
    other = await stage.replay(saving("Not saved"))
    assert outcome(other) == "site_changed"
    assert "'Not saved', and not 'Saved #17 at <time>'" in other.detail
    assert outcome(await stage.replay(saving("Oops"), check={"text": "Saved"})) == "failed adapted"

    await stage.record(saving(""), "click(<<Save>>)")
    assert "the new alert 'Disk full'" in (await stage.replay(saving("Disk full", "alert"))).detail


@pytest.mark.parametrize("role", ["alert", "note"])
async def test_a_message_that_came_and_went_must_be_raised_whether_it_is_seen_or_not(stage, role):
    def page(ms, times=2):
        return f"""<button onclick="say()">Pay</button><div id=t role={role}></div><script>n = 0
        say = () => n++ < {times} && (t.textContent = "Declined", setTimeout(hide, {ms}))
        hide = () => t.textContent = ""</script>"""

    settings = {"clock": NOON, "check": {"answer": "done"}}
    recorded = await stage.record(page(400), *["click(<<Pay>>)"] * 2, **settings)
    assert "'Declined', gone" in recorded.steps[1].observation.tree
    assert outcome(await stage.replay(page(400))) == "passed exact"
    assert "no longer raises the message" in (await stage.replay(page(400, times=1))).detail
    await stage.record(page(400), "click(<<Pay>>)", **settings)
    assert outcome(await stage.replay(page(1200))) == "passed adapted"


@pytest.mark.parametrize("role", ["alert", "note"])
async def test_a_message_that_went_away_while_the_model_thought_may_still_be_there(
    stage, role, monkeypatch
):
    monkeypatch.setattr(replay, "_LONG_THOUGHT_SECONDS", 0)
    page = f"""<button onclick="t.textContent = 'Saved'; fetch('/').then(wait)">Save</button>
    <button>Next</button><div id=t role={role}></div>
    <script>wait = () => new BroadcastChannel("x").onmessage = () => t.textContent = ""</script>"""
    expire = "new BroadcastChannel('x').postMessage(1)"

    class Slow(stage.Agent):
        async def act(self, observation):
            reply = await super().act(observation)
            if observation.step == 1 and stage.asked:
                await stage.page.evaluate(expire)
                await stage.page.wait_for_function("!t.textContent")
            return reply

    script = "click(<<Save>>)", "click(<<Next>>)"
    recorded = await stage.record(page, *script, agent=Slow, check={"answer": "done"})
    assert "Saved" not in recorded.final.tree
    replayed = await stage.replay(page)
    assert (outcome(replayed), "Saved" in replayed.final.tree) == ("passed adapted", True)


async def test_a_replay_waits_for_what_came_while_the_model_thought(stage, monkeypatch):
    monkeypatch.setattr(replay, "_LONG_THOUGHT_SECONDS", 0)
    page = """<p id=out>Loading</p><script>
    arrive = () => out.innerHTML = "<button data-k=late>Open</button>"</script>"""

    class Slow(stage.Agent):
        async def act(self, observation):
            reply = await super().act(observation)
            if observation.step == 0:  # In a replay the button comes only after the reply.
                later = "void setInterval(() => out.firstElementChild || arrive(), 1500)"
                await stage.page.evaluate("arrive()" if stage.asked else later)
            return reply

    await stage.record(page, "noop(0)", "click(<<Open>>)", agent=Slow)
    stage.path.write_text(stage.path.read_text().replace("seconds: 1\n", "seconds: 30\n"))
    assert (outcome(await stage.replay(page)), stage.hits) == ("ungraded exact", ["late"])


async def test_a_page_that_is_still_starting_is_looked_at_again(stage, monkeypatch):
    monkeypatch.setattr(replay, "_STILL_SECONDS", 15)
    late = (
        f"<script>setInterval(() => window.cart || (o.innerHTML = `{shop(add='')}`), 1500)</script>"
    )
    await stage.record(f"<div id=o>{shop(add='')}</div>", "click(<<button 'Add'#2>>)")
    replayed = await stage.replay(f"<div id=o>Starting</div>{late}")
    assert (outcome(replayed), stage.hits) == ("ungraded exact", ["Mug"])


async def test_a_passing_state_that_the_recording_caught_need_not_be_seen_again(stage):
    def page(first):
        return f"<button onclick=\"out.textContent = '{first}'\">Save</button><p id=out>Draft"

    class Patient(stage.Agent):
        async def act(self, observation):
            if observation.step == 1 and stage.asked:
                await stage.page.evaluate("out.textContent = 'Done'")
            return await super().act(observation)

    await stage.record(page("Saving"), "click(<<Save>>)", "noop(0)", agent=Patient)
    assert outcome(await stage.replay(page("Done"))) == "ungraded adapted"
    assert outcome(await stage.replay(page("Draft"))) == "site_changed"


async def test_an_action_that_fails_today_is_a_change_and_one_that_failed_is_not_run(stage):
    cover = "<div style='position: fixed; inset: 0'></div>"
    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    covered = await stage.replay(shop() + cover)
    assert (outcome(covered), stage.hits) == ("site_changed", [])
    assert "is covered by" in covered.detail

    recorded = await stage.record(shop() + cover, "click(<<button 'Add'#2>>)")
    replayed = await stage.replay(BANNER + shop())
    assert (outcome(replayed), stage.hits) == ("ungraded adapted", [])
    assert replayed.steps[0].error == recorded.steps[0].error


def codes(first, second, day="3 May 2030"):
    return (
        f"<h1>Codes</h1><p>Today is {day}</p><p>Door code: {first}</p><p>Safe code: {second}</p>"
        "<input aria-label=Code data-k=code>"
    )


async def test_a_value_that_the_agent_read_must_be_in_its_place(stage):
    await stage.record(codes("A17", "B23"), "noop(0)", "fill(<<textbox>>, 'Use A17, please')")
    kept = await stage.replay(BANNER + codes("A17", "C99", "9 June 2031"))
    assert (outcome(kept), stage.hits) == ("ungraded adapted", ["code"])
    for page in (codes("A18", "B23"), codes("B23", "A17")):
        stale = await stage.replay(page)
        assert (outcome(stale), stale.steps) == ("site_changed", ())
        assert "after it read 'Door code: A17'" in stale.detail

    await stage.record(codes("A17", "B23"), "fill(<<textbox>>, 'A17')", goal="Type A17")
    assert outcome(await stage.replay(codes("A18", "B23"))) == "ungraded adapted"
    await stage.record(codes("441 700", "B23"), "fill(<<textbox>>, '441700')")
    assert outcome(await stage.replay(codes("992 100", "B23"))) == "site_changed"
    await stage.record(codes("A17", "B23"), "fill(<<textbox>>, '2030-05-04')", goal="Tomorrow")
    assert outcome(await stage.replay(codes("A17", "B23", "9 June 2031"))) == "site_changed"


async def test_a_value_stays_with_its_row_and_must_be_shown_again(stage):
    def users(first, second, echo="field.value"):
        rows = f"<table><tr><td>{first}<td>a@b.test<tr><td>{second}<td>c@d.test</table>"
        results = f"`<h2>Results</h2><p>Sort</p><p>Filter</p><p>For ${{{echo}}}`"
        return (
            f'{rows}<input id=field><button onclick="o.innerHTML = {results}">Go</button><p id=o>'
        )

    await stage.record(
        users("clerk-4", "clerk-5"), "fill(<<textbox>>, 'a@b.test')", "click(<<Go>>)"
    )
    assert outcome(await stage.replay(users("clerk-4", "clerk-6"))) == "ungraded adapted"
    assert "after it read" in (await stage.replay(users("clerk-5", "clerk-4"))).detail
    assert "no longer shows" in (await stage.replay(users("clerk-4", "clerk-5", "''"))).detail


async def test_an_option_is_chosen_by_its_label_and_an_address_through_its_link(stage):
    def pages(*options, order=7):
        listed = "".join(f"<option value={n}>{name}" for n, name in enumerate(options))
        start = f"<select aria-label=Size>{listed}</select><a href='/orders/{order}'>Mine</a>"
        return {"/": start, f"/orders/{order}": "<h1>Your order</h1>"}

    await stage.record(
        pages("S", "M", "L"), "select_option(<<combobox>>, '2')", "goto('/orders/7')"
    )
    moved = await stage.replay(pages("S", "L", "M", order=12))
    assert outcome(moved) == "ungraded adapted"
    assert "value='L'" in moved.steps[1].observation.tree
    assert moved.url.endswith("/orders/12")
    assert "0 options named 'L'" in (await stage.replay(pages("S", "M", "XL"))).detail


async def test_a_graded_answer_rests_on_the_whole_page(stage):
    script, check = ["send_msg_to_user('three')"], {"answer": "three"}
    await stage.record(shop(), *script, check=check)
    later = f"<div><div>{shop(footer='Updated 7 June 2031, 18:40')}</div></div>"
    assert outcome(await stage.replay(later)) == "passed adapted"
    longer = await stage.replay(shop("Pot", "Mug", "Jug", "Cup"))
    assert outcome(longer) == "site_changed"
    assert "+ cell 'Cup'" in longer.detail
    assert outcome(await stage.replay(shop("Cup"), check=None)) == "site_changed"
    by_function = {"check": lambda episode: episode.answer == "three"}
    assert outcome(await stage.replay(shop("Cup"), **by_function)) == "site_changed"

    await stage.record(shop(), *script, check=check, goal="Count the newest products")
    assert outcome(await stage.replay(later)) == "site_changed"
    await stage.record(shop(), "report_infeasible('no cups')", check=lambda e: bool(e.ending))
    assert outcome(await stage.replay(shop("Cup"))) == "site_changed"
    await stage.record(shop(), "send_msg_to_user('2030-05-03')", check={"answer_contains": "2030"})
    assert outcome(await stage.replay(later)) == "site_changed"


async def test_a_task_s_selectors_are_volatile_even_if_added_later(stage):
    def page(visitors, tip, price=5):
        count = f"<p>Price {price}, seen by <b class=live>{visitors}</b> people</p>"
        return f"<h1>Mug</h1>{count}<div class=live>{tip}</div><p>The end</p>"

    options = {"check": {"answer": "done"}, "volatile": [".live"]}
    for when_recorded in ([], [".live"]):
        await stage.record(page(12, "Try tea"), **{**options, "volatile": when_recorded})
        assert outcome(await stage.replay(page(31, "Try soup"), **options)) == "passed adapted"
        assert outcome(await stage.replay(page(31, "Try soup", 6), **options)) == "site_changed"
    assert outcome(await stage.replay(page(31, ""), **options)) == "passed adapted"
    with pytest.raises(InputError, match="not a valid CSS selector"):
        await stage.replay(page(1, ""), volatile=["p["])


async def test_a_judge_s_verdict_is_never_used_for_another_page(stage):
    script = "click(<<button 'Add'#2>>)"
    options = {"check": {"judge": "A mug is in the cart"}, "limits": {"max_steps": 1}}
    await stage.record(shop(), script, **options)
    later = f"<div>{shop(footer='Updated 7 June 2031, 18:40')}</div>"
    assert outcome(await stage.replay(later)) == "passed adapted"
    assert outcome(await stage.replay(later, check={"judge": "It is a pot"})) == "cassette_miss"
    other = await stage.replay(shop(price="$9.00"))
    assert outcome(other) == "site_changed"
    assert "the judge read another page" in other.detail

    assert (outcome(await stage.heal(shop(price="$9.00"))), stage.asked) == (
        "passed healed",
        ["judge"],
    )
    assert (await stage.replay(shop(price="$9.00"))).passed


async def test_coordinates_and_keys_follow_the_element_that_they_hit(stage):
    def form(*fields, gap=0):
        inputs = "".join(f"<p><input aria-label={name} data-k={name}>" for name in fields)
        return f"<div style='height: {gap}px'></div>{inputs}{shop()}"

    script = [
        "mouse_click(@@'City'@@)\nkeyboard_press('Tab')\nkeyboard_type('x')",
        "mouse_click(@@button 'Add'#2@@)",
    ]
    await stage.record(form("City", "Zip", "Street"), *script, agent=stage.Pointer, check=IN_CART)
    assert outcome(await stage.replay(form("City", "Zip", "Street"))) == "passed exact"
    moved = await stage.replay(form("Zip", "City", "Street", gap=2000))
    assert (outcome(moved), stage.hits) == ("passed adapted", ["City", "Zip", "Mug"])
    gone = await stage.replay(form("City", "Street"))
    assert (outcome(gone), stage.hits) == ("site_changed", ["City"])


async def test_a_picture_counts_where_no_element_vouches_for_the_action(stage):
    def drawing(x, note=""):
        draw = f"c.getContext('2d').fillRect({x}, 40, 60, 60)"
        return f"<canvas id=c data-k=canvas></canvas><script>{draw}</script><p>{note}"

    await stage.record(drawing(10), "mouse_click(40, 70)", agent=stage.Pointer)
    assert outcome(await stage.replay(drawing(10, "."))) == "ungraded adapted"
    moved = await stage.replay(drawing(200))
    assert (outcome(moved), stage.hits) == ("site_changed", [])
    assert "picture:" in stage.path.read_text()


async def test_frames_shadow_roots_dialogs_tabs_and_secrets(stage):
    def pages(*order, extra=""):
        frames = "".join(f"<iframe title={name} src='/{name}'></iframe>" for name in order)
        widgets = "".join(
            f"<div><template shadowrootmode=open><b>{name}</b><button data-k=shadow-{name} "
            f"onclick=\"confirm('Drop {name}?') && this.remove()\">Drop</button></template></div>"
            for name in order
        )
        inner = {f"/{n}": f"<input type=password aria-label=Key data-k=frame-{n}>" for n in order}
        link = "<a href='/new' target=_blank>Open</a>"
        return {"/": f"{extra}{frames}{widgets}{link}", "/new": "<h1>Elsewhere</h1>", **inner}

    script = [
        "fill(<<textbox 'Key'#2>>, '{{key}}')",
        *("click(<<button 'Drop'#2>>)", "click('ok')", "click(<<Open>>)", "tab_focus(0)"),
    ]
    await stage.record(pages("left", "right"), *script, secrets={"key": "hunter2-9d41"})
    replayed = await stage.replay(pages("right", "left", extra="<p>Your key is hunter2-9d41</p>"))
    assert (outcome(replayed), stage.hits) == ("ungraded adapted", ["frame-right", "shadow-right"])
    assert "hunter2" not in stage.path.read_text() + repr(replayed.changes)


async def test_a_self_driving_agent_s_requests_match_but_for_volatile_values(stage):
    class Driver:
        def __init__(self, model):
            self.model = model

        async def run(self, task, page):
            await self.model.complete(f"step 0\n{await page.inner_text('body')}")
            await page.click("button")

    def slots(first, day="3 May 2030"):
        return f"<p>Today is {day}</p><button>{first}</button> <button>17:00</button>"

    await stage.record(slots("10:00"), "Take the first.", agent=Driver)
    assert outcome(await stage.replay(slots("10:00"))) == "ungraded exact"
    assert outcome(await stage.replay(slots("10:00", "9 June 2031"))) == "ungraded adapted"
    assert outcome(await stage.replay(slots("10:30"))) == "cassette_miss"
    assert (outcome(await stage.heal(slots("10:30"))), stage.asked) == ("ungraded healed", [0])
    assert outcome(await stage.replay(slots("10:30"))) == "ungraded exact"

    await stage.record(slots("10:00", "<i>sunny</i>"), "Fine.", agent=Driver, volatile="i")
    assert outcome(await stage.replay(slots("10:00", "<i>wet</i>"))) == "ungraded adapted"
    assert outcome(await stage.replay(slots("10:00", "not <i>wet</i>"))) == "cassette_miss"


def wizard(*names, note=""):
    buttons = "".join(
        f"<button onclick=\"log.append('{number}')\">{name}</button>"
        for number, name in enumerate(names)
    )
    return f"<h1>Steps</h1>{note}{buttons}<p id=log></p>"


async def test_healing_calls_the_model_from_the_changed_step_on(stage):
    names, check = ["One", "Two", "Three", "Four"], {"text": "0123"}
    await stage.record(wizard(*names), *(f"click(<<'{name}'>>)" for name in names), check=check)
    before = stage.path.read_bytes()
    assert (outcome(await stage.heal(wizard(*names, note=BANNER))), stage.asked) == (
        "passed adapted",
        [],
    )
    names[2] = "Third"
    failed = await stage.heal(wizard(*names), "", "", "report_infeasible('no')")
    assert (outcome(failed), stage.path.read_bytes()) == ("failed healed", before)

    healed = await stage.heal(wizard(*names), *(f"click(<<'{name}'>>)" for name in names))
    assert (outcome(healed), stage.asked) == ("passed healed", [2, 3, 4])
    assert [call.live for call in healed.calls] == [False, False, True, True, True]
    assert outcome(await stage.replay(wizard(*names))) == "passed adapted"


async def test_healing_never_asks_about_a_failed_check_or_a_lost_effect(stage):
    await stage.record(shop(), "click(<<button 'Add'#2>>)", "click(<<In the cart>>)", check=IN_CART)
    before = stage.path.read_bytes()
    assert (outcome(await stage.heal(shop(add=""))), stage.asked) == ("site_changed", [])
    failing = await stage.heal(shop(), check={"text": "Paid"})
    assert (outcome(failing), stage.asked, stage.path.read_bytes()) == ("failed exact", [], before)

    await stage.record(saving("Saved"), "click(<<Save>>)", check={"text": "Kept"})
    refused = await stage.heal(saving("Declined", "alert"), check={"text": "Saved"})
    assert (outcome(refused), stage.asked) == ("failed adapted", [])
    assert (outcome(await stage.heal(saving("Stored"))), stage.asked) == ("passed healed", [])
    assert outcome(await stage.replay(saving("Stored"))) == "passed adapted"


async def test_a_changed_agent_heals_on_today_s_page(stage):
    class Changed(stage.Agent):
        async def act(self, observation):
            self.preamble = "Check." if observation.step else ""
            return await super().act(observation)

    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    healed = await stage.heal(BANNER + shop(), agent=Changed)
    assert (outcome(healed), stage.asked, stage.hits) == ("passed healed", [1], ["Mug"])
    assert ["Sale" in call.prompt for call in healed.calls] == [False, True]
    assert (await stage.replay(BANNER + shop(), agent=Changed)).passed


async def test_a_format_1_cassette_replays_by_content_until_healing_upgrades_it(stage):
    await stage.record(shop(), "click(<<button 'Add'#2>>)", check=IN_CART)
    new = stage.path.read_text()
    old = yaml.safe_load(new)
    del old["steps"]
    stage.path.write_text(yaml.safe_dump(old | {"metadata": {"webagent_format": 1}}))
    assert outcome(await stage.replay(BANNER + shop())) == "cassette_miss"
    assert (outcome(await stage.heal(shop())), stage.asked) == ("passed exact", [])
    assert stage.path.read_text() == new


async def test_only_the_parts_that_the_agent_read_are_stored(stage):
    class Source(stage.Agent):
        def page(self, observation):
            return observation.tree + observation.html

    def parts():
        return set(yaml.safe_load(stage.path.read_text())["steps"][0])

    await stage.record(shop())
    assert parts() == {"url", "title", "tree", "actions"}
    assert stage.site.host not in stage.path.read_text()
    await stage.record(shop(), "click(<<button 'Add'#2>>)", agent=Source)
    assert parts() == {"url", "title", "tree", "html", "actions", "effect"}
    restyled = await stage.replay(shop().replace("<table", "<table class=wide"))
    assert outcome(restyled) == "ungraded adapted"
