"""What tasks with no browser share."""

import io

from PIL import Image

from pytest_webagent.core.observation import Box

_JPEG_QUALITY = 85


def view_of(picture: bytes) -> Box:
    return Box(0, 0, *Image.open(io.BytesIO(picture)).size)


def as_jpeg(picture: bytes) -> bytes:
    """A screenshot as an observation holds it."""
    file = io.BytesIO()
    Image.open(io.BytesIO(picture)).convert("RGB").save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
