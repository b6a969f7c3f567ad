"""The JavaScript that runs in pages."""

from functools import cache
from importlib.resources import files


@cache
def script(name: str, package: str = __name__) -> str:
    """Return the source of the page script `name`.js, which lies in `package`."""
    return files(package).joinpath(f"{name}.js").read_text(encoding="utf-8")
