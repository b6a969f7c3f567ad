"""Show a model the page at a size that it sees unchanged, and scale its actions back.

A provider shrinks a large picture in silence, and the model then answers in the smaller pixels.
"""

import io
from collections.abc import Sequence
from dataclasses import replace

from PIL import Image

from pytest_webagent.core.actions import DEFINITIONS, Action
from pytest_webagent.core.model import Model
from pytest_webagent.core.observation import Box, Observation

_ACROSS = ("x", "from_x", "to_x", "dx", "delta_x")
_DOWN = ("y", "from_y", "to_y", "dy", "delta_y")
_JPEG_QUALITY = 90


class ScaledView:
    """An observation whose screenshot and boxes are shrunk, if its model needs that."""

    def __init__(self, observation: Observation, model: Model) -> None:
        self.observation = observation
        self._factors: dict[str, float] = {}
        image_size = getattr(model, "image_size", None)
        if not (image_size and observation.screenshot):
            return
        image = Image.open(io.BytesIO(observation.screenshot))
        if (size := image_size(*image.size)) == image.size:
            return
        across, down = image.width / size[0], image.height / size[1]
        self._factors = dict.fromkeys(_ACROSS, across) | dict.fromkeys(_DOWN, down)
        file = io.BytesIO()
        shrunk = image.convert("RGB").resize(size, Image.Resampling.LANCZOS)
        shrunk.save(file, "JPEG", quality=_JPEG_QUALITY, subsampling=0)

        def shrink(box: Box) -> Box:
            return Box(box.x / across, box.y / down, box.width / across, box.height / down)

        self.observation = replace(
            observation,
            screenshot=file.getvalue(),
            nodes=tuple(replace(n, box=n.box and shrink(n.box)) for n in observation.nodes),
            render_html=lambda: observation.html,  # A cassette stores the HTML only if it is read.
        )

    def on_page(self, actions: Sequence[Action]) -> tuple[Action, ...]:
        """Return actions that were chosen in this view, in the pixels of the real page."""
        return tuple(map(self._on_page, actions))

    def _on_page(self, action: Action) -> Action:
        scaled = {
            name: round(value * self._factors[name], 1)
            for name, value in action.arguments.items()
            if name in self._factors and action.name in DEFINITIONS
        }
        return Action(action.name, **{**action.arguments, **scaled}) if scaled else action
