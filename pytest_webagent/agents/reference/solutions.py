"""A scripted solution for each MiniWoB task.

A solution is a generator. It yields the actions of one step, and then finds that step's result in
its `View`.
"""

import cmath
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import cycle, islice, permutations
from statistics import fmean
from typing import NamedTuple

from PIL import Image
from PIL.ImageColor import getrgb

from pytest_webagent.agents.reference.view import (
    TEXT,
    Point,
    Solution,
    Steps,
    UnexpectedPage,
    View,
    answer,
    box,
    centre,
    choose,
    click,
    drag,
    fill,
    first,
    has_colour,
    hover,
    mouse,
    nearest,
    numbers,
    ordinals,
    press,
    read,
    repeat,
    submit,
    wait,
)
from pytest_webagent.core.actions import Action
from pytest_webagent.core.observation import Box, Element

SOLUTIONS: dict[str, Solution] = {}
"""The solution of each task, by the task's name."""


def solves(*tasks: str) -> Callable[[Solution], Solution]:
    """Register the decorated function as the solution of these tasks."""

    def register(solution: Solution) -> Solution:
        SOLUTIONS.update(dict.fromkeys(tasks, solution))
        return solution

    return register


# Everyday words that mean about the same.
_MEANINGS = (
    # Looks and age.
    "colossal enormous giant gigantic huge immense large big massive vast",
    "diminutive little mini miniature minute petite small tiny wee",
    "chubby fat fleshy obese overweight plump portly stout",
    "carmine cherry crimson red ruby scarlet vermilion vermillion",
    "aged ancient antique archaic elderly old",
    # Moods.
    "cheerful content delighted glad gleeful happy jolly joyful merry",
    "dejected gloomy miserable mournful sad sorrowful tragic unhappy",
    "angry annoyed cross enraged furious irate irritated mad",
    "afraid alarmed fearful frightened panicked scared terrified",
    "calm gentle mild peaceful placid quiet serene tranquil",
    "bold brave courageous daring fearless heroic valiant",
    # Judgements.
    "corrupt depraved evil immoral sinful vile villainous wicked",
    "erroneous false inaccurate incorrect mistaken untrue wrong",
    "actual authentic genuine real true",
    "bizarre curious eccentric odd peculiar strange unusual weird",
    "amusing comic comical funny hilarious humorous laughable witty",
    "dim dull dumb foolish senseless stupid unwise",
    "appetizing delectable delicious flavorful savory tasty yummy",
    # Deeds.
    "begin commence initiate launch open start",
    "cease conclude end finish halt quit stop terminate",
    "admire adore cherish enjoy favor like love",
    "abhor despise detest dislike hate loathe",
    "conserve hold keep maintain preserve retain sustain",
    "camouflage cloak conceal cover disguise hide mask",
    "carve chop cut dice sever slice slit",
    "assassinate execute kill murder slaughter slay",
    "answer reply respond response retort",
    # Things.
    "auto automobile car motorcar vehicle",
    "abode dwelling home house residence",
    "telly television tv",
    "blaze fire flame inferno",
    "boar hog pig pork sow swine",
    "bunny hare rabbit",
)


def are_similar(one: str, other: str) -> bool:
    """Tell whether two words mean about the same, in the singular or the plural."""
    pair = {_singular(one), _singular(other)}
    return len(pair) == 1 or any(pair <= set(map(_singular, m.split())) for m in _MEANINGS)


def _singular(word: str) -> str:
    word = word.lower()
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


# Buttons, links and boxes to tick, all in plain sight.
_HIDDEN_WITHIN = 6  # Of two equal buttons this close, the lower leaves next to nothing to aim at.


@solves("click-test", "focus-text")
def only_control(view: View) -> Steps:
    yield click(view.one("button textbox"))


@solves("focus-text-2")
def nth_field(view: View) -> Steps:
    yield click(view.nth("textbox"))


@solves("click-button", "click-link", "unicode-test")
def quoted_name(view: View) -> Steps:
    yield press(view, view.quoted[0])


@solves("click-test-2", "click-test-transfer", "click-button-sequence")
def overlapping_buttons(view: View) -> Steps:
    one, two = map(centre, view.all("button"))
    hidden = math.dist(one, two) < _HIDDEN_WITHIN
    for name in filter(None, view.asks(r"button (\w+)(?:.*button (\w+))?")):
        button = view.one("button", name)
        yield Action("press", button.id, "Enter") if hidden else click(button)


@solves("click-dialog", "click-dialog-2")
def dialog(view: View) -> Steps:
    label = view.quoted[0]
    yield press(view, "Close" if label == "x" else label)


@solves("click-widget")
def widget(view: View) -> Steps:
    kind = view.quoted[0]
    found = view.all("textbox" if kind.startswith("text") else kind)
    tall = kind == "textarea"
    yield click(first((each for each in found if ("multiline" in each.properties) == tall), kind))


@solves("click-checkboxes", "click-checkboxes-large", "click-checkboxes-transfer", "click-option")
def tick(view: View) -> Steps:
    names = view.asks("Select (.*) and click")[0].split(", ")
    yield [*(press(view, name) for name in names if name != "nothing"), submit(view)]


@solves("click-checkboxes-soft")
def tick_synonyms(view: View) -> Steps:
    words = view.asks("similar to (.*) and click")[0].split(", ")
    boxes = [b for b in view.all("checkbox") if any(are_similar(b.name, word) for word in words)]
    yield [*map(click, boxes), submit(view)]


@solves("choose-list", "click-scroll-list")
def pick_from_list(view: View) -> Steps:
    (wanted,) = view.asks("Select (.*) from the")
    names = [option.name for option in view.all("option") if option.name in wanted]
    # A name may have a comma in it, so the goal cannot simply be split.
    picks = (list(p) for size in (1, 2) for p in permutations(names, size))
    pick = first((p for p in picks if ", ".join(p) == wanted), wanted)
    yield [choose(view.one("combobox listbox"), pick), submit(view)]


# Fields to fill with what the goal says.
_FAR = 5000


@solves("enter-text", "enter-text-2", "enter-text-dynamic")
def enter_text(view: View) -> Steps:
    text = view.quoted[0]
    if "upper case" in view.goal:
        text = text.upper()
    elif "lower case" in view.goal:
        text = text.lower()
    yield answer(view, text)


@solves("enter-date")
def enter_date(view: View) -> Steps:
    month, day, year = view.asks(r"(\d+)/(\d+)/(\d+)")
    yield [fill(view.one("Date"), f"{year}-{month}-{day}"), submit(view)]


@solves("enter-time")
def enter_time(view: View) -> Steps:
    hour, minute, half = view.asks(r"(\d+):(\d+)\s([AP])M")
    hours = int(hour) % 12 + 12 * (half == "P")
    yield [fill(view.one("InputTime"), f"{hours:02}:{minute}"), submit(view)]


@solves("enter-password", "login-user")
def two_fields(view: View) -> Steps:
    upper, lower = view.all("textbox")
    yield [fill(upper, view.quoted[0]), fill(lower, view.quoted[-1]), submit(view)]


@solves("login-user-popup")
def login_past_popup(view: View) -> Steps:
    for field, text in zip(view.all("textbox"), view.quoted, strict=True):
        yield click(field)
        yield [*map(click, view.all("button", "Cancel")), fill(field, text)]
    yield submit(view)


@solves("multi-layouts", "multi-orderings")
def movie_search(view: View) -> Steps:
    genre, director, year = view.asks(r"for (.*) movies directed by (.*) from year (\d+)")
    labels = view.matching("Genre|Director|Year|Date")
    values = [genre if "Genre" in n.name else director if "Dir" in n.name else year for n in labels]
    yield [*map(fill, view.all("textbox"), values), click(view.clickable()[-1])]


@solves("form-sequence-2")
def radio_and_field(view: View) -> Steps:
    field = view.all("textbox")[ordinals(view.goal)[1]]
    yield [click(view.nth("radio")), fill(field, view.quoted[0]), submit(view)]


@solves("form-sequence-3")
def drawn_dropdown(view: View) -> Steps:
    (option,) = view.asks("Choose (.*) from")
    yield click(first(view.clickable(), "drop-down"))
    yield [click(view.one(name=option)), press(view, view.quoted[0])]


@solves("scroll-text-2")
def scroll_to_end(view: View) -> Steps:
    yield [_scroll_text(view, _FAR if "bottom" in view.goal else -_FAR), submit(view)]


@solves("sign-agreement")
def sign(view: View) -> Steps:
    name, button = view.quoted or ("", "Cancel")
    if name:
        yield [_scroll_text(view, _FAR), fill(view.one("textbox", "Name"), name)]
    yield press(view, button)


def _scroll_text(view: View, distance: int) -> Action:
    return Action("scroll_at", *map(round, centre(view.one("textbox"))), 0, distance)


# Answers that are read off the page, or worked out from it.


@solves("copy-paste", "copy-paste-2")
def copy(view: View) -> Steps:
    fields = view.all("textbox")
    source = [field for field in fields if field.value][(ordinals(view.goal) or [0])[0]]
    (target,) = (field for field in fields if not field.value)
    yield [fill(target, source.value), submit(view)]


@solves("find-word")
def nth_word(view: View) -> Steps:
    yield answer(view, _words(view.one("paragraph").name)[ordinals(view.goal)[0]])


@solves("scroll-text")
def last_word(view: View) -> Steps:
    yield answer(view, _words(view.one("textbox").value or "")[-1])


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


@solves("text-transform")
def skewed_letters(view: View) -> Steps:
    yield answer(view, "".join(letter.name for letter in view.all(TEXT)))


@solves("highlight-text", "highlight-text-2")
def highlight(view: View) -> Steps:
    text = box(view.nth(f"paragraph {TEXT}"))
    yield [drag((text.x + 1, text.y + 4), (text.right - 1, text.bottom - 4)), submit(view)]


@solves("read-table", "read-table-2")
def look_up(view: View) -> Steps:
    cells = [cell.name for cell in view.all("cell")]
    table = dict(zip(cells[::2], cells[1::2], strict=True))
    keys = [label.name.rstrip(":") for label in view.all(TEXT)] or view.asks("value of (.*) into")
    yield [*map(fill, view.all("textbox"), (table[key] for key in keys)), submit(view)]


@solves("simple-arithmetic")
def arithmetic(view: View) -> Steps:
    left, sign, right = read(r"(\d+) ([-+x]) (\d+)", view.one(TEXT).name)
    a, b = int(left), int(right)
    yield answer(view, {"+": a + b, "-": a - b, "x": a * b}[sign])


@solves("simple-algebra")
def algebra(view: View) -> Steps:
    yield answer(view, solve_for_x(view.one(TEXT).name))


def solve_for_x(equation: str) -> int:
    left, sign, right, total = read(r"(\w+) ([-+]) (\w+) = (\d+)", equation)
    factor = 1 if sign == "+" else -1
    return int(total) - factor * int(right) if left == "x" else factor * (int(total) - int(left))


@solves("odd-or-even")
def parity(view: View) -> Steps:
    rows = zip(view.all(TEXT), view.all("button", "Odd"), view.all("button", "Even"), strict=True)
    yield [*(click(odd if int(n.name) % 2 else even) for n, odd, even in rows), submit(view)]


@solves("buy-ticket")
def ticket(view: View) -> Steps:
    yield book_best_flight(view)


def book_best_flight(view: View) -> Action:
    buttons = view.matching(r"\$\d", "button")
    figures = view.matching(r"^\d+h \d+m$") if re.search("shortest|longest", view.goal) else buttons
    best = min if re.search("shortest|cheapest", view.goal) else max
    return click(best(zip(figures, buttons, strict=True), key=lambda f: numbers(f[0].name))[1])


# Things to be found first: behind tabs, in menus and folders, on later pages, down a feed.


@solves("click-tab")
def open_tab(view: View) -> Steps:
    yield click(view.one("link", *view.asks(r"(Tab #\d+)")))


@solves("click-collapsible", "click-collapsible-nodelay")
def expand(view: View) -> Steps:
    yield [click(view.one("tab")), submit(view)]


@solves("click-tab-2", "click-tab-2-easy", "click-tab-2-medium", "click-tab-2-hard")
@solves("click-collapsible-2", "click-collapsible-2-nodelay")
def link_in_a_section(view: View) -> Steps:
    word = view.quoted[0]
    for tab in view.all("tab"):
        if not view.clickable(word) and not tab.properties.get("expanded"):
            yield click(tab)
    yield press(view, word)


@solves("click-menu")
def menu_path(view: View) -> Steps:
    *parents, leaf = view.asks("Select (.*)")[0].split(">")
    for name in parents:
        yield hover(view.one("menuitem", name))
    yield click(view.one("menuitem", leaf))


@solves("click-menu-2")
def menu_item(view: View) -> Steps:
    button, label_or_icon = view.quoted
    yield press(view, button)
    for item in view.all("menuitem"):
        if "hasPopup" in item.properties and not view.all(name=label_or_icon):
            yield hover(item)
    yield click(view.one(name=label_or_icon))


@solves("click-pie", "click-pie-nodelay")
def pie_menu(view: View) -> Steps:
    yield press(view, "+")
    yield press(view, view.quoted[0])


@solves("navigate-tree")
def file_tree(view: View) -> Steps:
    name, opened = view.quoted[0], set()
    while not view.clickable(name):
        toggle = first((t for t in view.all("image") if t.clickable and t.id not in opened), name)
        opened.add(toggle.id)
        yield click(toggle)
    yield press(view, name)


@solves("phone-book")
def contact(view: View) -> Steps:
    name, detail = view.asks(r"Find (.*) in the contact.* their (\w+)")
    while not view.all("heading", name):
        yield click(view.one("link", ">"))
    yield click(_next(view, view.one(TEXT, f"{detail.capitalize()}:"), "link"))


@solves("search-engine")
def search_result(view: View) -> Steps:
    yield [fill(view.one("textbox"), view.quoted[0]), submit(view)]
    page, place = divmod(ordinals(view.goal)[0], len(_results(view)))
    if page:
        yield click(view.one("link", str(page + 1)))
    yield click(_results(view)[place])


def _results(view: View) -> list[Element]:
    return view.matching("^[A-Za-z]", "link")


@solves("social-media")
def one_post(view: View) -> Steps:
    label, post = view.quoted[0], first(_posts(view), "post")
    if view.all("image", label.lower()):
        yield click(_next(view, post, "image", label.lower()))
    else:
        yield click(_next(view, post, "image", "more"))
        yield click(first(view.matching(f"^{label}", "listitem"), label))


@solves("social-media-all", "social-media-some")
def many_posts(view: View) -> Steps:
    (count,) = view.asks(r"on (all|\d+) post")
    posts = _posts(view)[: None if count == "all" else int(count)]
    icon = view.quoted[0].lower()
    yield [*(click(_next(view, post, "image", icon)) for post in posts), submit(view)]


def _posts(view: View) -> list[Element]:
    (user,) = view.asks(r"(@[^\s,]+)")
    return view.matching(rf"{re.escape(user)}(\s|$)", TEXT)


@solves("order-food")
def order(view: View) -> Steps:
    if "each item" in view.goal:
        dishes = [text for text in view.all(TEXT) if text.name in view.goal]
    else:
        badges = view.all("image", *view.asks("that are (.*)"))
        dishes = list(islice(cycle(badges), numbers(view.goal)[0]))
    yield [*(click(_next(view, dish, "generic", "+")) for dish in dishes), submit(view)]


def _next(view: View, start: Element, role: str, name: str = "") -> Element:
    """Return the first node after `start` that has this role, and this name if one is given."""
    later = (node for node in view.after(start) if node.role == role and name in ("", node.name))
    return first(later, f"{role} {name} after {start.name!r}")


# Sliders, calendars, suggestion lists and editors.
_MONTHS = (
    "JanFebMarAprMayJunJulAugSepOctNovDec"  # Not the calendar module's, which follow the locale.
)


@solves("use-slider", "use-slider-2", "form-sequence")
def sliders(view: View) -> Steps:
    handles = [node for node in view.clickable() if "color" in node.properties]
    for handle, shown, wanted in zip(handles, view.all(TEXT), numbers(view.goal), strict=False):
        gap = wanted - int(shown.name)
        yield [Action("focus", handle.id), *repeat("ArrowUp" if gap > 0 else "ArrowDown", abs(gap))]
    if view.all("checkbox"):
        yield click(view.nth("checkbox"))
    yield submit(view)


@solves("use-spinner")
def spinner(view: View) -> Steps:
    (wanted,), (up, down) = numbers(view.goal), view.all("image")
    yield [*[click(up if wanted > 0 else down)] * abs(wanted), submit(view)]


@solves("use-colorwheel", "use-colorwheel-2")
def colour_field(view: View) -> Steps:
    code = bytes(getrgb(*view.asks(r"(\S+) with the"))).hex()
    yield [fill(view.one("textbox"), code), submit(view)]


@solves("use-autocomplete", "use-autocomplete-nodelay")
def complete(view: View) -> Steps:
    start, end = (*view.quoted, "")[:2]
    yield _type(view.one("textbox"), start)
    fitting = view.matching(f"^(?={re.escape(start)}).*{re.escape(end)}$")
    yield [click(first((n for n in fitting if n.role != "textbox"), "suggestion")), submit(view)]


def _type(field: Element, text: str) -> Action:
    return Action("fill", field.id, text, enable_autocomplete_menu=True)


@solves("choose-date", "choose-date-easy", "choose-date-medium", "choose-date-nodelay")
def choose_date(view: View) -> Steps:
    yield from _pick_date(view, view.one("textbox"))
    yield submit(view)


def _pick_date(view: View, field: Element) -> Steps:
    month, day, year = map(int, view.asks(r"(\d+)/(\d+)/(\d+)"))
    yield click(field)
    title = first(view.matching(r"^[A-Z][a-z]+\s\d{4}$"), "calendar").name
    shown_month, shown_year = read(r"(\w{3})\w*\s(\d+)", title)
    gap = 12 * (year - int(shown_year)) + month - 1 - _MONTHS.index(shown_month) // 3
    for _ in range(abs(gap)):
        yield press(view, "Next" if gap > 0 else "Prev")
    yield click(view.one("link", str(day)))


@solves("book-flight", "book-flight-nodelay")
def book_flight(view: View) -> Steps:
    *airports, date = view.all("textbox")
    for field, place in zip(airports, view.asks("from: (.*) to: (.*) on "), strict=True):
        text = f"({place})" if place.isupper() else place
        yield _type(field, text)
        yield click(first(view.matching(re.escape(text)), f"suggestion for {place}"))
    yield from _pick_date(view, date)
    yield press(view, "Search")
    yield book_best_flight(view)


@solves("daily-calendar")
def add_event(view: View) -> Steps:
    amount, unit, start, end = view.asks(r"a ([\d.]+) (min|hour).*between (\w+) and (\w+)")
    length = round(float(amount) / (30 if unit == "min" else 0.5))
    top, bottom = (box(view.one(TEXT, hour.lower())).y for hour in (start, end))
    events = [box(node) for node in view.all() if node.drawn and node.name]
    slots = [slot for slot in view.clickable("") if top < centre(slot)[1] < bottom]
    free = [not any(e.y < centre(slot)[1] < e.bottom for e in events) for slot in slots]
    gaps = (i for i in range(len(slots)) if free[i : i + length] == [True] * length)
    index = first(gaps, "free time")
    yield Action("drag_and_drop", slots[index].id, slots[index + length - 1].id)
    yield [fill(view.one("textbox"), view.quoted[0]), press(view, "Create")]


@solves("text-editor")
def style_text(view: View) -> Steps:
    word, kind, style = view.asks(r"(?:the text (\S+)|everything) the (style|color) (\w+)")
    editor = view.one("textbox")
    yield Action("press", editor.id, "ControlOrMeta+a")
    if word:
        offset = f" {editor.value} ".index(f" {word} ")
        yield [
            *repeat("ArrowLeft", 1),
            *repeat("ArrowRight", offset),
            Action("keyboard_press", "Shift" + "+ArrowRight" * len(word)),
        ]
    if kind == "color":
        yield click(first(view.matching("picker"), "colour picker"))
        yield click(nearest(style, view.clickable()))
    else:
        yield click(first(view.matching(style[:4], "button"), f"button for {style}"))
    yield press(view, "Submit")


# Colours and shapes: most are in the tree, and two tasks need the screenshot.
FIGURES = "text rect circle polygon"
_SHAPE_NAMES = {"rect": "rectangle", "circle": "circle", "polygon": "triangle"}
_LARGE_FONT, _LARGE_SHAPE = 15, 22  # Halfway between the two sizes that are drawn.


@solves("click-color")
def coloured_box(view: View) -> Steps:
    yield click(nearest(view.asks(r"(\w+) colored")[0], view.clickable()))


@solves("click-shades")
def shades(view: View) -> Steps:
    def strongest_channel(colour: str) -> int:
        return getrgb(colour).index(max(getrgb(colour)))

    wanted = strongest_channel(*view.asks(r"shades of (\w+)"))
    swatches = [
        s for s in view.all("generic") if strongest_channel(s.properties["color"]) == wanted
    ]
    yield [*map(click, swatches), submit(view)]


def kind_of(figure: Element) -> str:
    return _SHAPE_NAMES.get(figure.role) or ("digit" if figure.name.isdigit() else "letter")


def fits(figure: Element, description: str) -> bool:
    """Tell whether a figure matches a description such as 'small red digit' or 'large Q'."""
    *adjectives, noun = description.split()
    if figure.role == "text":
        large, nouns = figure.properties["size"] > _LARGE_FONT, (figure.name, kind_of(figure))
    else:
        large, nouns = box(figure).width > _LARGE_SHAPE, ("shape", kind_of(figure))
    return noun in ("item", *nouns) and all(
        large == (word == "large") if word in ("small", "large") else has_colour(figure, word)
        for word in adjectives
    )


@solves("click-shape")
def click_figure(view: View) -> Steps:
    (description,) = view.asks("Click on a (.*)")
    yield click(first((f for f in view.all(FIGURES) if fits(f, description)), description))


@solves("count-shape")
def count_figures(view: View) -> Steps:
    (description,) = view.asks("How many (.*)s are there")
    count = sum(fits(figure, description) for figure in view.all(FIGURES))
    yield click(view.one("button", str(count)))


@solves("identify-shape")
def name_figure(view: View) -> Steps:
    yield press(view, kind_of(view.one(FIGURES)).replace("digit", "number").capitalize())


@solves("visual-addition")
def count_blocks(view: View) -> Steps:
    yield answer(view, sum("color" in block.properties for block in view.all("generic")))


@solves("grid-coordinate")
def grid_point(view: View) -> Steps:
    x, y = numbers(view.goal)
    dots = {centre(dot): dot for dot in view.all("circle")}
    columns, rows = (sorted(set(axis)) for axis in zip(*dots, strict=True))
    yield click(dots[columns[len(columns) // 2 + x], rows[len(rows) // 2 - y]])


@solves("count-sides")
def count_sides(view: View) -> Steps:
    yield from _ask_for_pixels(view)
    picture = _grey_picture(view, view.one("canvas"))
    ink = [
        complex(*divmod(index, picture.width))
        for index, shade in enumerate(picture.tobytes())
        if shade < 100
    ]
    yield press(view, str(sides_of(ink, [int(button.name) for button in view.all("button")])))


def sides_of(outline: Sequence[complex], choices: Sequence[int]) -> int:
    """Return which of `choices` is the number of sides of a regular polygon's outline."""
    # A regular polygon's distance from its centre rises and falls once for each side.
    middle = sum(outline) / max(len(outline), 1)
    polar = [cmath.polar(point - middle) for point in outline]
    mean = fmean(radius for radius, _ in polar)
    return max(choices, key=lambda n: abs(sum(cmath.rect(r - mean, n * a) for r, a in polar)))


@solves("number-checkboxes")
def copy_pattern(view: View) -> Steps:
    yield from _ask_for_pixels(view)
    boxes = view.all("checkbox")
    columns = len({box(each).x for each in boxes})
    picture = _grey_picture(view, view.one("image"))
    frame = picture.width // 16
    grid = (frame, frame, picture.width - frame, picture.height - frame)
    cells = picture.resize((columns, len(boxes) // columns), Image.Resampling.NEAREST, grid)
    lit = [each for each, shade in zip(boxes, cells.tobytes(), strict=True) if shade > 180]
    yield [*map(click, lit), submit(view)]


def _ask_for_pixels(view: View) -> Steps:
    """Spend one step to get an observation with a screenshot."""
    # The step is taken even if there is a screenshot, so that the episode is the same.
    view.wants_pixels = True
    yield wait(0)
    view.wants_pixels = False


def _grey_picture(view: View, element: Element) -> Image.Image:
    if view.observation.screenshot is None:
        raise UnexpectedPage("there is no screenshot")
    area = box(element)
    screenshot = Image.open(io.BytesIO(view.observation.screenshot))
    return screenshot.crop((area.x, area.y, area.right, area.bottom)).convert("L")


# Things to move with the pointer held down.
_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
_PULL = 33
_QUARTER_TURN = 122  # How far the pointer goes to turn the cube by one face.


def _pull(element: Element, dx: float, dy: float) -> Action:
    x, y = centre(element)
    return drag((x, y), (x + dx * _PULL, y + dy * _PULL))


@solves("drag-circle", "drag-single-shape")
def nudge(view: View) -> Steps:
    (direction,) = view.asks(r"(\w+) then")
    yield [_pull(view.one(FIGURES), *_DIRECTIONS[direction]), submit(view)]


@solves("resize-textarea")
def resize(view: View) -> Steps:
    corner = first((n for n in view.nodes if n.properties.get("cursor") == "se-resize"), "grip")
    way = 1 if "larger" in view.goal else -1
    yield [_pull(corner, *((way, 0) if "width" in view.goal else (0, way))), submit(view)]


@solves("drag-box")
def box_into_box(view: View) -> Steps:
    small, large = sorted(view.all("generic"), key=lambda each: box(each).width)
    if _covers(large, small):
        x, y = centre(large)
        clear = (x + 2 * box(large).width, y)
        yield drag((x, y), clear)
    yield [drag(centre(view.again(small)), centre(view.again(large))), submit(view)]


def _covers(upper: Element, lower: Element) -> bool:
    area, (x, y) = box(upper), centre(lower)
    return area.x - 2 <= x <= area.right + 2 and area.y - 2 <= y <= area.bottom + 2


@solves("drag-shapes", "drag-shapes-2")
def sort_shapes(view: View) -> Steps:
    (description,) = view.asks("Drag all (.*?)s into")
    bins = [centre(rect) for rect in view.all("rect") if not rect.clickable]
    for shape in (each for each in view.all(FIGURES) if each.clickable):
        for target in bins[:1] if fits(shape, description) else bins[1:]:
            yield drag(centre(shape), target)
    yield submit(view)


@solves("drag-items", "drag-items-grid")
def reorder(view: View) -> Steps:
    name, where = view.asks(r"Drag (.*?) ((?:to|up|down|left|right) .*)")
    items = view.all("listitem")
    start = [item.name or view.inside(item)[-1].name for item in items].index(name)
    columns = len({box(item).x for item in items})
    yield _move(items, start, destination(where, start, len(items), columns))


def destination(where: str, start: int, count: int, columns: int) -> int:
    """Return the list index that a phrase such as 'up by one' or 'to the bottom left' means."""
    if places := ordinals(where):
        return places[0]
    if " by one" in where:
        dx, dy = _DIRECTIONS[where.split()[0]]
        return start + dx + dy * columns
    rows = count // columns
    row = 0 if "top" in where else rows - 1 if "bottom" in where else rows // 2
    column = 0 if "left" in where else columns - 1 if "right" in where else columns // 2
    return row * columns + column


@solves("drag-sort-numbers")
def sort_numbers(view: View) -> Steps:
    for place in range(len(view.all("listitem"))):
        values = [int(text.name) for text in view.all(TEXT)]
        if (lowest := values.index(min(values[place:]), place)) != place:
            yield _move(view.all("listitem"), lowest, place)
    yield submit(view)


def _move(items: Sequence[Element], start: int, end: int) -> list[Action]:
    """Return the mouse actions that drag a sortable list's item from one index to another."""
    # A sortable list goes by the side that the pointer comes from, so go round the outside.
    way = 1 if end > start else -1
    first_box, last_box, target = box(items[0]), box(items[-1]), box(items[end])
    outside = (0, first_box.y - 20) if way > 0 else (last_box.right + 20, last_box.bottom)
    x, y = target.center
    drop = (x + way * target.width / 4, y + way * target.height / 4)
    return [
        mouse("down", centre(items[start])),
        mouse("move", outside),
        mouse("move", drop),
        mouse("up", drop),
    ]


@solves("drag-cube")
def turn_cube(view: View) -> Steps:
    """Solve drag-cube: level the cube, turn it past four sides, then tip it to the last."""
    pointer: Point = (10, 250)
    yield [mouse("move", pointer), mouse("down", pointer)]
    for dx, dy in ((0.5, -0.5), (1, 0), (1, 0), (1, 0), (0, -1)):
        if any(n.properties.get("text_color") == "red" for n in view.all(name=view.quoted[0])):
            break
        pointer = (pointer[0] + dx * _QUARTER_TURN, pointer[1] + dy * _QUARTER_TURN)
        yield mouse("move", pointer)
    yield [mouse("up", pointer), submit(view)]


# Geometry with the pointer. Points are complex numbers here: x + yj, in screenshot pixels.
PAGE_PIXEL = 1.5
"""The screenshot pixels in one CSS pixel. A page sees the pointer in whole CSS pixels."""
_MARGIN = 6
_RADIUS = 30


def _dots(view: View, colour: str = "") -> list[complex]:
    dots = view.all("circle")
    return [complex(*centre(dot)) for dot in dots if not colour or has_colour(dot, colour)]


def _at(verb: str, point: complex) -> Action:
    return mouse(verb, (point.real, point.imag))


def _mark(view: View, point: complex) -> Steps:
    """Place a geometry page's dot on a point, and submit."""
    # These pages draw the dot a little off the click, so a second click makes up for it.
    yield _at("click", point)
    yield [_at("click", 2 * point - _dots(view, "blue")[-1]), submit(view)]


@solves("circle-center", "find-midpoint")
def middle(view: View) -> Steps:
    dots = _dots(view)
    yield from _mark(view, sum(dots) / len(dots))


@solves("bisect-angle")
def bisect(view: View) -> Steps:
    (vertex,), (one, other) = _dots(view, "blue"), _dots(view, "black")
    direction = (one - vertex) * cmath.sqrt((other - vertex) / (one - vertex))
    yield from _mark(view, point_towards(vertex, [direction], _free_area(view)))


@solves("right-angle")
def right_angle(view: View) -> Steps:
    (vertex,), (end,) = _dots(view, "blue"), _dots(view, "black")
    directions = [(end - vertex) * turn for turn in (1j, -1j)]
    yield from _mark(view, point_towards(vertex, directions, _free_area(view)))


def _free_area(view: View) -> Box:
    """Return the part of the drawing that the submit button does not cover."""
    area = box(view.one("svg"))
    return area._replace(height=min(area.bottom, box(view.one("button")).y) - area.y)


def point_towards(origin: complex, directions: Sequence[complex], area: Box) -> complex:
    """Return the page pixel in `area` that best lies in one of the directions from `origin`."""

    def pixels(low: float, high: float) -> range:
        return range(round((low + _MARGIN) / PAGE_PIXEL), round(high / PAGE_PIXEL))

    points = (
        complex(x, y) * PAGE_PIXEL
        for x in pixels(area.x, area.right)
        for y in pixels(area.y, area.bottom)
    )
    return min(
        (point for point in points if abs(point - origin) > _MARGIN),
        key=lambda point: min(abs(cmath.phase((point - origin) / way)) for way in directions),
    )


@solves("draw-line")
def line(view: View) -> Steps:
    (dot,), arm = _dots(view), _RADIUS * (1 if "horizontal" in view.goal else 1j)
    yield [*_stroke([dot - arm, dot, dot + arm]), submit(view)]


@solves("draw-circle")
def circle(view: View) -> Steps:
    (dot,) = _dots(view)
    yield [*_stroke([dot + cmath.rect(_RADIUS, cmath.tau * i / 8) for i in range(9)]), submit(view)]


def _stroke(points: Sequence[complex]) -> list[Action]:
    return [_at("down", points[0]), *(_at("move", p) for p in points[1:-1]), _at("up", points[-1])]


# Tasks where each move depends on the page's answer to the last.
_ROWS = ((0, 1, 2), (3, 4, 5), (6, 7, 8))
_LINES = (*_ROWS, *zip(*_ROWS, strict=True), (0, 4, 8), (2, 4, 6))
_CARELESS = 0.5  # About how often the opponent neither takes a win nor blocks one.
_WARMTH = ((5, "HOT"), (10, "WARM"), (40, "COLD"), (math.inf, "ICE COLD"))
_TICK_MS, _LARGEST_TICK_CENTS = 100, 150


@solves("ascending-numbers")
def ascending(view: View) -> Steps:
    """Solve ascending-numbers: click the numbers from the lowest to the highest."""
    # The first click puts a tile over each of the other numbers, so remember their places.
    lowest, *others = sorted(view.all("text"), key=lambda number: int(number.name))
    yield click(lowest)
    for number in others:
        place = box(number).center
        yield click(min(view.all("rect"), key=lambda tile: math.dist(box(tile).center, place)))


@solves("find-greatest")
def greatest_card(view: View) -> Steps:
    values = {}
    for card in view.all("generic"):
        yield click(card)
        values[int(view.again(card).name)] = card
    yield [click(values[max(values)]), submit(view)]


@solves("generate-number")
def generate(view: View) -> Steps:
    yield press(view, "Generate")
    while not is_wanted(int(view.one(TEXT).name), view.goal):
        yield press(view, "Generate")
    yield submit(view)


def is_wanted(number: int, goal: str) -> bool:
    if bounds := numbers(goal):
        return number < bounds[0] if "less" in goal else number > bounds[0]
    return number % 2 == ("odd" in goal)


@solves("guess-number")
def guess(view: View) -> Steps:
    low, high = map(int, view.asks(r"(\d+)-(\d+)"))
    while low <= high:
        middle = (low + high) // 2
        yield answer(view, middle)
        low, high = (middle + 1, high) if view.matching("higher") else (low, middle - 1)


@solves("stock-market")
def buy_low(view: View) -> Steps:
    """Solve stock-market: wait until the price reaches the limit, then buy."""
    # Each wait is the least that the price needs, since it may only just touch the limit.
    limit = _cents(view.goal)
    while (gap := _cents(first(view.matching(r"\$\d"), "price").name) - limit) > 0:
        yield wait(math.ceil(gap / _LARGEST_TICK_CENTS) * _TICK_MS)
    yield press(view, "Buy")


def _cents(text: str) -> int:
    return round(float(read(r"\$(\d+\.\d+)", text)[0]) * 100)


@solves("terminal")
def remove_file(view: View) -> Steps:
    yield [click(first(view.clickable(), "terminal")), Action("keyboard_type", "ls\n")]
    listing = view.after(first(view.matching(r"\bls$", TEXT), "command"))[0].name
    extension = "".join(re.findall(r"extension \.(\S+)", view.goal))
    files = [name for name in listing.split() if name.partition(".")[2] == extension]
    # The page refuses a name that has its extension's letters twice, such as bash.sh.
    yield Action("keyboard_type", f"rm {min(files, key=lambda name: name.count(extension))}\n")


@solves("hot-cold")
def hot_spot(view: View) -> Steps:
    area = box(first(view.clickable(), "area"))
    left, top, right, bottom = (round(n / PAGE_PIXEL) for n in (*area[:2], area.right, area.bottom))
    spots: list[Point] = [(x, y) for x in range(left, right) for y in range(top, bottom)]
    while spots:
        probe = best_probe(spots)
        pointer = (probe[0] * PAGE_PIXEL, probe[1] * PAGE_PIXEL)
        yield mouse("move", pointer)
        signal = first(view.matching("HOT|WARM|COLD"), "signal").name
        if signal == "HOT":
            yield mouse("click", pointer)
        spots = [spot for spot in spots if warmth(probe, spot) == signal]


def warmth(probe: Point, spot: Point) -> str:
    distance = math.dist(probe, spot)
    return next(word for reach, word in _WARMTH if distance < reach)


def best_probe(spots: Sequence[Point]) -> Point:
    """Return the point to try next in hot-cold: the one whose signal rules out the most spots."""
    sample = spots[:: len(spots) // 80 + 1]
    return min(sample, key=lambda probe: max(Counter(warmth(probe, s) for s in sample).values()))


@solves("tic-tac-toe")
def tic_tac_toe(view: View) -> Steps:
    while True:
        cells = view.clickable()
        yield click(cells[best_move("".join(cell.name or "." for cell in cells))])


def best_move(board: str) -> int:
    """Return the tic-tac-toe cell that most likely wins for x. A board is nine of 'xo.'."""
    return max(_free(board), key=lambda cell: _chance(_put(board, cell, "x")))


@cache
def _chance(board: str) -> float:
    """Return the probability that x wins a tic-tac-toe board on which o is to move."""
    if has_won(board, "x") or not (free := _free(board)):
        return float(has_won(board, "x"))
    outcomes = {}
    for cell in free:
        after = _put(board, cell, "o")
        over = has_won(after, "o") or not _free(after)
        outcomes[cell] = 0.0 if over else _chance(_put(after, best_move(after), "x"))
    wins, blocks = ([c for c in free if has_won(_put(board, c, mark), mark)] for mark in "ox")
    careful = fmean(outcomes[cell] for cell in wins or blocks or free)
    return _CARELESS * fmean(outcomes.values()) + (1 - _CARELESS) * careful


def has_won(board: str, mark: str) -> bool:
    return any(board[a] == board[b] == board[c] == mark for a, b, c in _LINES)


def _free(board: str) -> list[int]:
    return [cell for cell, mark in enumerate(board) if mark == "."]


def _put(board: str, cell: int, mark: str) -> str:
    return board[:cell] + mark + board[cell + 1 :]


# The inbox, with requests in set phrases or in people's own words.
_DELETE = r"\b(delet|trash|remov|eras|rid of|throw|recycl|don't want|out of)"
_STAR = r"\b(star|imp|mark|flag)"


class Request(NamedTuple):
    """What an email task asks for: what to do, to whose email, and with which text."""

    verb: str
    """What to do with the email: 'reply', 'forward', 'delete' or 'star'."""
    sender: str
    text: str = ""
    """The text of the reply, or the name to forward the email to."""


def understand(goal: str, senders: Collection[str]) -> Request:
    """Parse an email task's goal. `senders` are the names in the inbox."""
    quoted = re.search(r'"([^"]+)"', goal)
    words = goal.replace(quoted[0], "") if quoted else goal
    names = [name for name in senders if re.search(rf"{re.escape(name)}s?\b(?!-)", words)]
    if not names:
        raise UnexpectedPage("the goal names nobody in the inbox")
    sender = max(names, key=lambda name: _sounds_like_sender(re.escape(name), words))
    if quoted:
        return Request("reply", sender, quoted[1])
    rest = re.sub(rf"\b{re.escape(sender)}\b", "", words, count=1)
    others = [name for name in names if name != sender and not words.startswith(f"{name} the")]
    if not others and not re.search(r"(?i)\bforward", rest):
        for verb, pattern in (("delete", _DELETE), ("star", _STAR)):
            if re.search(pattern, rest, re.IGNORECASE):
                return Request(verb, sender)
    return Request("forward", sender, others[0] if others else read(r"to ([A-Z].*?)\.?$", rest)[0])


def _sounds_like_sender(name: str, words: str) -> int:
    """Score how strongly the goal's words suggest that this name sent the email."""
    cues = (
        (rf"\b(from|by) {name}\b", 3),
        (rf"{name}('?s\b(?! inbox)| (sent|wrote|wants his)\b)", 2),
        (rf"\bto {name}\b", -2),
        (rf"^{name} the\b", -9),
    )
    return sum(weight for pattern, weight in cues if re.search(pattern, words))


@solves("email-inbox", "email-inbox-noscroll", "email-inbox-delete", "email-inbox-important")
@solves("email-inbox-reply", "email-inbox-star-reply", "email-inbox-forward")
@solves("email-inbox-forward-nl", "email-inbox-forward-nl-turk", "email-inbox-nl-turk")
def inbox(view: View) -> Steps:
    threads = [view.inside(node) for node in view.all("generic") if node.clickable]
    by_sender = {thread[0].name: thread for thread in threads if thread[0].role == TEXT}
    verb, sender, text = understand(view.goal, by_sender)
    thread = by_sender[sender]
    if verb in ("delete", "star"):
        yield click(first((n for n in thread if (n.role, n.name) == ("image", verb)), verb))
        return
    yield click(thread[0])
    yield press(view, verb.capitalize())
    yield [fill(view.one("textbox"), text), press(view, "send")]
