"""Replace files in one step, so that no reader sees them half written."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_Content = str | bytes | Iterable[bytes]


def write_atomically(
    path: Path, content: _Content, *, private: bool = False, durable: bool = False
) -> None:
    """Replace a file in one step, keeping its permissions. A text gets a final line end.

    Only its owner can read a `private` file. A `durable` one is on the disk before it takes the old
    one's place, so that a power cut leaves one of the two.
    """
    with _drafted(path, content, private=private, durable=durable) as draft:
        draft.replace(path)


def write_together(files: Mapping[Path, Path | str | None]) -> None:
    """Give each path a text or a copy of another file, or delete it for None.

    No file is touched until every new one has been written, so a full disk or a read-only folder
    changes nothing.
    """
    with ExitStack() as stack:
        drafts = {}
        for path, source in files.items():
            if source is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                content = source.read_bytes() if isinstance(source, Path) else source
                drafts[path] = stack.enter_context(_drafted(path, content))
        for path in files:
            if path in drafts:
                drafts[path].replace(path)
            else:
                path.unlink(missing_ok=True)


def why_unwritable(path: Path, *, folder: bool = False) -> str | None:
    """Return why no file can be written at `path` (or in it, for a `folder`), or None if one can.

    It tries to write, because permission bits say nothing of read-only mounts or of root.
    """
    place = path if folder else path.parent
    nearest = next(each for each in (place, *place.parents) if os.path.lexists(each))
    try:
        if not nearest.is_dir():
            return f"{nearest} is no writable folder"
        with tempfile.TemporaryFile(dir=nearest, prefix="."):
            pass
    except OSError as error:
        return f"{nearest} is no writable folder ({error.strerror})"
    try:
        if not folder and path.exists():
            os.close(os.open(path, os.O_WRONLY | getattr(os, "O_NONBLOCK", 0)))
    except OSError as error:
        # POSIX lets a file be replaced whatever its own permission bits are.
        if error.errno != errno.EACCES or os.name == "nt":
            return f"{path} cannot be replaced ({error.strerror})"
    return None


@contextmanager
def _drafted(
    path: Path, content: _Content, *, private: bool = False, durable: bool = False
) -> Iterator[Path]:
    """Yield a temporary file with the content beside `path`, and remove it unless it was moved."""
    if isinstance(content, str):
        content = content.removesuffix("\n").encode() + b"\n"
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            if not private:
                with suppress(OSError):
                    draft.chmod(path.stat().st_mode & 0o777)
            file.writelines([content] if isinstance(content, bytes) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        yield draft
    except OSError as error:
        if error.filename not in (None, os.fspath(draft)):  # It is about another file.
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
