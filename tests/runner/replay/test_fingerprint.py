"""On generated pages, a fingerprint finds its own element or none, whatever has changed."""

import json
import random
from dataclasses import dataclass, replace

import pytest

from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.task import Task
from pytest_webagent.runner.replay.fingerprint import NotFound, find, fingerprint_of

NAMES = {
    "products": ["Mug", "Mug XL", "Blue mug", "Pot", "Jug", "Cup", "Model 3", "Model 5", "Tray"],
    "slots": [f"{hour}:{minute}" for hour in (9, 10, 11, 12, 13) for minute in ("00", "30")],
    "visits": [f"Visit on {day} May" for day in range(1, 10)],
    "orders": [f"{number}" for number in range(1001, 1010)],
}
# In a flat layout, a row has no element of its own.
LAYOUTS = {
    "table": ("<table>{rows}</table>", "<tr><td>{badge}<td>{name}<td>{price}<td>{controls}"),
    "list": ("<ul>{rows}</ul>", "<li><div>{name}</div>{badge}<div>{price}</div>{controls}"),
    "cards": ("<div>{rows}</div>", "<div>{badge}<h3>{name}</h3><p>{price}</p>{controls}</div>"),
    "footers": ("{rows}", "<div><a href=#>{name}</a>{badge}<div>{price} {controls}</div></div>"),
    "flat": ("<div><h2>All</h2>{rows}</div>", "<div>{name}</div>{badge}{controls}"),
    "flat, text after": ("<div>{rows}</div>", "{controls}<div>{name}</div>"),
}


@dataclass(frozen=True)
class Row:
    name: str
    price: int
    badge: str = ""
    sold_out: bool = False


@dataclass(frozen=True)
class Page:
    layout: str
    rows: tuple
    controls: tuple
    banner: str = ""
    wrappers: int = 0
    first_id: int = 1

    def html(self):
        outer, row = LAYOUTS[self.layout]
        rows = "".join(
            row.format(
                name=each.name,
                price=f"${each.price}.50",
                badge=each.badge and f"<div>{each.badge}</div>",
                controls="<p>Sold out</p>" if each.sold_out else self._controls(each, number),
            )
            for number, each in enumerate(self.rows, self.first_id)
        )
        return f"<h1>Shop</h1>{self.banner}{self._wrapped(outer.format(rows=rows))}"

    def _controls(self, row, number):
        return "".join(
            self._wrapped(
                f'<button id=b{number}-{n} class=c{number} data-k="{row.name}/{n}">{label}</button>'
            )
            for n, label in enumerate(self.controls)
        )

    def _wrapped(self, html):
        return "<div class=w>" * self.wrappers + html + "</div>" * self.wrappers


def generated(rng):
    names = rng.sample(pool := rng.choice([*NAMES.values(), NAMES["products"]]), rng.randint(1, 4))
    rows = tuple(Row(n, rng.randint(1, 3), rng.choice(["", "", "", "New"])) for n in names)
    controls = rng.choice([("Add",), ("Edit", "Delete"), ("", "")])
    return Page(rng.choice(list(LAYOUTS)), rows, controls), [n for n in pool if n not in names]


def harmless(page, spare, rng):
    rows = [*page.rows, *(Row(name, 7) for name in spare[: rng.randint(0, 2)])]
    rng.shuffle(rows)
    banner = "<p>Sale until 3 May</p><a href=/help>Help</a>"
    return replace(page, rows=tuple(rows), banner=banner, wrappers=rng.randint(0, 2), first_id=40)


def harmful(page, spare, rng):
    others = iter(spare)
    changes = [
        lambda row: row,
        lambda row: None,
        lambda row: replace(row, name=next(others)),
        lambda row: replace(row, sold_out=True),
        lambda row: replace(row, badge="" if row.badge else "New"),
        lambda row: replace(row, price=rng.randint(1, 3)),
    ]
    rows = tuple(filter(None, (rng.choice(changes)(row) for row in page.rows)))
    page = replace(page, rows=rows)
    return harmless(page, list(others), rng) if rng.random() < 0.5 else page


@pytest.fixture(scope="module")
async def outline_of(tab):
    task = Task("", "http://127.0.0.1")
    async with BrowserSession(tab, task, own_context=False) as session:

        async def outline_of(html):
            await tab.evaluate("html => { document.body.innerHTML = html }", html)
            return (await session.observe(screenshot=False)).outline

        yield outline_of


def labelled(outline):
    return {
        each.attributes["data-k"]: each for each in outline.items if "data-k" in each.attributes
    }


def label_found(mark, outline):
    try:
        return find(json.loads(json.dumps(mark)), outline).attributes["data-k"]
    except NotFound:
        return None


@pytest.mark.parametrize("pages", [25, pytest.param(400, marks=pytest.mark.slow)])
async def test_no_change_makes_a_fingerprint_find_another_element(outline_of, pages):
    wrong, kept, tried = [], 0, 0
    for seed in range(pages):
        page, spare = generated(rng := random.Random(seed))
        outline = await outline_of(page.html())
        marks = {key: fingerprint_of(item, outline) for key, item in labelled(outline).items()}
        assert {key: label_found(mark, outline) for key, mark in marks.items()} == {
            key: key for key in marks
        }
        for change in (harmless, harmful, harmful):
            changed = change(page, spare, rng)
            outline = await outline_of(changed.html())
            for key, mark in marks.items():
                found = label_found(mark, outline)
                wrong += [(seed, key, found, mark, changed)] if found not in (key, None) else []
                if change is harmless and not page.layout.startswith("flat"):
                    kept, tried = kept + (found == key), tried + 1
    assert not wrong, "\n".join(map(str, wrong[:12]))
    assert kept / tried > 0.97


@pytest.mark.parametrize(
    ("recorded", "today", "found"),
    [
        # Only position tells them apart, so all must still be there.
        (
            "<button>Go</button><button K>Go</button>",
            "<p>Hi<p><button>Go</button><button K>Go",
            True,
        ),
        ("<button>Go</button><button K>Go</button>", "<button>Go</button>" * 3, False),
        # Swapped labels.
        (
            "<button name=_save K>Save</button><button name=drop>Delete</button>",
            "<button name=_save K>Delete</button><button name=drop>Save</button>",
            False,
        ),
        ("<button id=_r_a_ K>Go</button>", "<p id=_r_a_>Hi<p><button id=_r_b_ K>Go</button>", True),
        ("<button id=save K>Save</button>", "<button id=keep K>Save</button>", True),
        # A click would undo what it did in the recording.
        ("<input type=checkbox title=Gift K>", "<input type=checkbox title=Gift checked K>", False),
        (
            "<dialog open><p>Delete the mug?</p><button K>Yes</button></dialog>",
            "<dialog open><p>Delete all orders?</p><button K>Yes</button></dialog>",
            False,
        ),
        # Equal rows under different headings.
        (
            "<div><h2>Tea</h2><ul><li>Other <button K>Edit</ul></div>"
            "<div><h2>Jam</h2><ul><li>Other <button>Edit</ul></div>",
            "<div><h2>Jam</h2><ul><li>Other <button>Edit</button></ul></div>"
            "<div><h2>Tea</h2><ul><li>Other <button K>Edit</button></ul></div>",
            True,
        ),
        # Counts and hints near a control say nothing of what it is for.
        ("<p>Hi<div><p>7 users</p><button K>Save", "<p>Hi<div><p>10 users</p><button K>Save", True),
        (
            "<p>Hi<div><input title=Age K><p>In years",
            "<p>Hi<div><input title=Age K><p>Be exact",
            True,
        ),
        # A row's age is volatile, as its name tells it from the others.
        (
            "<li>a.txt<p>2 minutes ago</p><button K>Open</button><li>b.txt <button>Open",
            "<li>a.txt<p>3 days ago</p><button K>Open</button><li>b.txt <button>Open",
            True,
        ),
        (
            "<div><div>Mug: $5</div><div><button K>Add mug</button></div></div><p>End",
            "<div><div>Mug: $6</div><div><button K>Add mug</button><p>New</div></div><p>End",
            True,
        ),
    ],
)
async def test_what_counts_and_what_does_not(outline_of, recorded, today, found):
    def marked(html):
        return html.replace(" K>", " data-k=it>").replace("Edit</ul>", "Edit</button></ul>")

    outline = await outline_of(marked(recorded))
    mark = fingerprint_of(labelled(outline)["it"], outline)
    assert label_found(mark, await outline_of(marked(today))) == ("it" if found else None)


def table(*rows):
    return "<table>" + "".join("<tr><td>" + "<td>".join(row.split("|")) for row in rows)


IT, OTHER = "<button data-k=it>Go</button>", "<button>Go</button>"
BOXES = "<input type=checkbox data-k=it>", "<input type=checkbox>"


@pytest.mark.parametrize(
    ("goal", "recorded", "changed"),
    [
        ("", f"<div><h3>Mug</h3><div><p>Clean</p>{IT}</div></div><p>End", ("Mug", "Pot")),
        ("Buy the mug", f"<main><h1>Mug</h1><p>Clean</p>{IT}</main>", ("Mug", "Mug XL")),
        ("", table(f"1001|Ada|{IT}", f"1002|Bob|{OTHER}"), ("1001", "2077")),
        ("", table(f"10:00|Room A|{IT}"), ("10:00", "16:30")),
        ("From Oslo to Rome", table(f"Oslo|Rome|{IT}"), ("Oslo<td>Rome", "Rome<td>Oslo")),
        ("", f"<dialog open><p>Pay $10?</p>{IT}</dialog>", ("$10", "$1000")),
        (
            "",
            f"<table><tr><th>Team<th>Read<th>Drop<tr><td>Sales<td>{BOXES[0]}<td>{BOXES[1]}",
            ("Read", "Write"),
        ),
        ("", "<form><input title=Name data-k=it><button>Save</button>", ("Save", "Delete")),
    ],
)
async def test_an_element_that_now_stands_for_something_else_is_not_found(
    outline_of, goal, recorded, changed
):
    outline = await outline_of(recorded)
    mark = fingerprint_of(labelled(outline)["it"], outline, goal, keys="Enter")
    assert find(mark, await outline_of(f"<p>Hello</p>{recorded}"), keys="Enter")
    with pytest.raises(NotFound):
        find(mark, await outline_of(recorded.replace(*changed)), keys="Enter")


async def test_a_time_that_the_goal_speaks_of_is_not_volatile(outline_of):
    page = "<li>Yoga<p>{}</p><button data-k=it>Book</button><li>Swim<p>12:00</p><button>Book"
    outline = await outline_of(page.format("10:00"))
    mark = fingerprint_of(labelled(outline)["it"], outline, "Book yoga at 10 am")
    assert label_found(mark, await outline_of(page.format("10:30"))) is None
