"""The name that an observation gives each colour of CSS level 3.

The names are in prompts, and so in cassettes. The table is kept here because libraries differ on
which of two names a colour gets (cyan or aqua), and change their minds between releases.
"""

import json
from importlib.resources import files

Rgb = tuple[int, ...]

_NAMES: dict[str, str] = json.loads(files(__package__).joinpath("colours.json").read_bytes())


def name_of(rgb: Rgb) -> str:
    """Return a colour's CSS name if one fits exactly, or else its hex code."""
    code = f"#{bytes(rgb).hex()}"
    return _NAMES.get(code, code)
