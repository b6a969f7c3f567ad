"""Set-of-mark prompting: draw a labelled box around each usable element of a screenshot."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageStat

from pytest_webagent.core.observation import Box, Element, Observation
from pytest_webagent.core.truncation import in_view

# All dark enough for white labels.
_COLOURS = ("#c2185b", "#1565c0", "#2e7d32", "#6a1b9a", "#bf360c", "#00695c", "#4e342e", "#283593")
_FONT_SIZE = 13
_LABEL_HEIGHT = 14
_JPEG_QUALITY = 90
_COST_OF_A_HIDDEN_MARK = 20_000  # A pixel on the edge of a letter costs up to 255.


def marks_of(observation: Observation) -> list[Element]:
    """Return the elements in view that an agent can click, scroll or aim at."""
    view = observation.nodes[0].box if observation.nodes else None
    return [
        element
        for element in observation.elements
        if element.box
        and in_view(element.visible, element.box, view)
        and (element.clickable or element.drawn or "scrollable" in element.properties)
    ]


def draw_marks(screenshot: bytes, marks: Sequence[Element]) -> bytes:
    """Draw each element's box and id on a screenshot, and return it as a JPEG."""
    image = Image.open(io.BytesIO(screenshot)).convert("RGB")
    canvas, font = ImageDraw.Draw(image), ImageFont.load_default(_FONT_SIZE)
    boxes = [mark.box for mark in marks if mark.box]
    labels: list[Box] = []
    edges = image.convert("L").filter(ImageFilter.FIND_EDGES)
    for index, box in enumerate(boxes):
        corners = (box.x - 2, box.y - 2, box.right + 1, box.bottom + 1)
        canvas.rectangle(corners, outline=_COLOURS[index % len(_COLOURS)], width=2)
    for index, (mark, box) in enumerate(zip(marks, boxes, strict=True)):
        label = _place(box, font.getlength(mark.id) + 4, edges, boxes, labels)
        labels.append(label)
        corners = (label.x, label.y, label.right, label.bottom)
        canvas.rectangle(corners, fill=_COLOURS[index % len(_COLOURS)])
        canvas.text(label.center, mark.id, fill="white", font=font, anchor="mm")
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling=0)
    return file.getvalue()


def _place(
    box: Box, width: float, edges: Image.Image, boxes: Sequence[Box], labels: Sequence[Box]
) -> Box:
    """Choose the spot for a box's label that hides least of other labels, and then of the page."""
    height, size = _LABEL_HEIGHT, edges.size
    spots = [
        (box.x - width, box.y),
        (box.right - width, box.y - height),
        (box.right, box.y),
        (box.right - width, box.bottom),
        (box.x, box.y - height),
        (box.right - width, box.y),
        (box.x, box.y),
    ]
    places = [
        Box(min(max(x, 0), size[0] - width), min(max(y, 0), size[1] - height), width, height)
        for x, y in spots
    ]
    around = Box(box.x - width, box.y - height, box.width + 2 * width, box.height + 2 * height)
    near = [[other for other in group if _overlap(around, other)] for group in (labels, boxes)]

    def hidden(place: Box) -> tuple[float, float]:
        on_labels, on_boxes = (
            sum(_overlap(place, other) / (other.width * other.height) for other in group)
            for group in near
        )
        under = edges.crop((place.x, place.y, place.right, place.bottom))
        return round(on_labels, 1), ImageStat.Stat(under).sum[0] + on_boxes * _COST_OF_A_HIDDEN_MARK

    return min(places, key=hidden)


def _overlap(a: Box, b: Box) -> float:
    width = min(a.right, b.right) - max(a.x, b.x)
    return max(width, 0) * max(min(a.bottom, b.bottom) - max(a.y, b.y), 0)
