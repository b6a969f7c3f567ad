"""Colours and shapes: most are in the tree, and two tasks need the screenshot."""

import cmath
import io
from collections.abc import Sequence
from statistics import fmean

from PIL import Image

from pytest_webagent.agents.reference.colours import has_colour, nearest
from pytest_webagent.agents.reference.moves import (
    Family,
    Steps,
    answer,
    centre,
    click,
    press,
    submit,
    wait,
)
from pytest_webagent.agents.reference.view import Stuck, View, box, first, numbers
from pytest_webagent.core.colours import rgb_of
from pytest_webagent.core.observation import Element

solves = Family()
FIGURES = "text rect circle polygon"
_SHAPE_NAMES = {"rect": "rectangle", "circle": "circle", "polygon": "triangle"}
_LARGE_FONT, _LARGE_SHAPE = 15, 22  # Halfway between the two sizes that are drawn.


@solves("click-color")
def coloured_box(view: View) -> Steps:
    yield click(nearest(view.asks(r"(\w+) colored")[0], view.clickable()))


@solves("click-shades")
def shades(view: View) -> Steps:
    def strongest_channel(colour: str) -> int:
        return rgb_of(colour).index(max(rgb_of(colour)))

    wanted = strongest_channel(*view.asks(r"shades of (\w+)"))
    swatches = [
        s for s in view.all("generic") if strongest_channel(s.properties["color"]) == wanted
    ]
    yield [*map(click, swatches), submit(view)]


def kind_of(figure: Element) -> str:
    return _SHAPE_NAMES.get(figure.role) or ("digit" if figure.name.isdigit() else "letter")


def fits(figure: Element, description: str) -> bool:
    """A description is a size, a colour or both, then a noun: 'small red digit', 'large Q'."""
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
    """A regular polygon's distance from its centre rises and falls once for each side."""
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
    """The step is taken even if there is a screenshot, so that the episode is the same."""
    view.wants_pixels = True
    yield wait(0)
    view.wants_pixels = False


def _grey_picture(view: View, element: Element) -> Image.Image:
    if view.observation.screenshot is None:
        raise Stuck("there is no screenshot")
    area = box(element)
    screenshot = Image.open(io.BytesIO(view.observation.screenshot))
    return screenshot.crop((area.x, area.y, area.right, area.bottom)).convert("L")
