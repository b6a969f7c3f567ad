"""Screenshots for the tasks that have no browser to take them."""

import io

from PIL import Image

from pytest_webagent.core.observation import Box

_JPEG_QUALITY = 85


def view_of(picture: bytes) -> Box:
    """Return the box that a whole picture covers."""
    return Box(0, 0, *Image.open(io.BytesIO(picture)).size)


def as_jpeg(picture: bytes) -> bytes:
    """Convert a picture to the JPEG that an observation holds."""
    file = io.BytesIO()
    Image.open(io.BytesIO(picture)).convert("RGB").save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()
