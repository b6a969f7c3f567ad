"""A made-up observation, for tests of what an agent makes of one."""

import io

import PIL.Image

from pytest_webagent.core.observation import Box, Element, Observation, Tab


def blank_image(size=(200, 150), colour="white"):
    file = io.BytesIO()
    PIL.Image.new("RGB", size, colour).save(file, "JPEG")
    return file.getvalue()


def _shown(*arguments, box, visible=True, **more):
    return Element(*arguments, box=Box(*box), visible=visible, depth=1, **more)


SHOP = Observation(
    goal="Buy a mug",
    url="http://shop.invalid/",
    title="Shop",
    tabs=(Tab("http://shop.invalid/", "Shop", True),),
    nodes=(
        Element("", "RootWebArea", "Shop", box=Box(0, 0, 200, 150), visible=True),
        _shown("1", "heading", "Mugs", box=(0, 0, 200, 15)),
        _shown("2", "button", "Buy", box=(20, 20, 60, 20), clickable=True),
        _shown(
            "3",
            "textbox",
            "Note",
            box=(20, 60, 60, 20),
            clickable=True,
            properties={"focused": True},
        ),
        _shown("4", "generic", "Details", box=(20, 100, 60, 20), clickable=True),
        _shown("", "StaticText", "In stock", box=(100, 20, 60, 20)),
        _shown("5", "link", "Terms", box=(0, 900, 60, 20), visible=False, clickable=True),
        _shown("", "StaticText", "word " * 601, box=(0, 950, 200, 900), visible=False),
    ),
    screenshot=blank_image(),
    render_html=lambda: '<button bid="2">Buy</button>',
)
