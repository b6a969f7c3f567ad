"""The memory's SQLite file, the runs in it, and the sites that they are filed under."""

import os
import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import astuple, dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.core.ending import Ending, Outcome
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.folders import data_folder, user_path
from pytest_webagent.redaction.credentials import origin_of, redacted

_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|[0-9a-f]*:[0-9a-f.]*:[0-9a-f:.]*")
_DOMAIN = re.compile(r"[^:]+\.[a-z][^.:]*")
_LONGEST_HOST = 253
_SCHEMES = ("http", "https")


def site_of(text: str) -> str:
    """Return the site of a URL, which is its origin. A domain stays one, with any port."""
    name = text.strip().lower()
    with suppress(ValueError):
        parts = urlsplit(name if "://" in name else f"http://{name}")
        host, port = (name, None) if _HOST.fullmatch(name) else (parts.hostname or "", parts.port)
        host = host.encode("idna").decode().removesuffix(".")
        if parts.scheme in _SCHEMES and len(host) <= _LONGEST_HOST and _HOST.fullmatch(host):
            place = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
            if "://" in name:
                return origin_of(f"{parts.scheme}://{place}")
            return place if port else _without_www(host)
    shown = redacted(text)[:300]
    raise InputError(f"{shown!r} is not a site. Give a domain or an address: example.com")


def domain_of(site: str) -> str:
    """Return the host of a site, without a leading `www.`."""
    host = site if _HOST.fullmatch(site) else site.rpartition("://")[2]
    if not _HOST.fullmatch(host):
        host = re.sub(r":\d+$", "", host).strip("[]")
    return _without_www(host)


def covers(site: str, stored: str) -> bool:
    """Whether the runs that are filed under `stored` belong to `site`, a result of `site_of`.

    A row with only a host may come from any of its ports. So it counts for an origin only if that
    is a domain on the default port, and never for a local app.
    """
    if _HOST.fullmatch(site):
        return domain_of(stored) == site
    if "://" not in site:
        return any(origin_of(f"{scheme}://{site}") == stored for scheme in _SCHEMES)
    host = site.partition("://")[2]
    return stored == site or bool(_DOMAIN.fullmatch(host) and stored == _without_www(host))


def _without_www(host: str) -> str:
    return host.removeprefix("www.") if host.count(".") > 1 else host


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One remembered run: its site, goal and outcome, and any lesson from it.

    `outcome` and `ending` are plain strings, because a later version may know more of them.
    """

    site: str
    """The site's origin, or only its host in a row that release 0.1.0 wrote."""
    time: str
    """When the run was stored, in UTC, like 2025-01-31T09:00:00Z."""
    goal: str
    outcome: str
    ending: str
    steps: int
    answer: str | None = None
    lesson: str | None = None

    @property
    def result(self) -> str:
        return result_of(self.outcome, self.ending)


def result_of(outcome: str, ending: str) -> str:
    """Describe a run's result in a few words. An answer that no check confirmed is no pass."""
    if outcome == Outcome.PASSED:
        return "passed"
    if outcome == Outcome.ERROR:
        return f"error ({ending})"
    if ending in (Ending.ANSWERED, Ending.DONE):
        return "failed its check" if outcome == Outcome.FAILED else f"{ending}, unchecked"
    return f"failed ({ending})"


FORMAT = 1
FILE_VARIABLE = "PYTEST_WEBAGENT_MEMORY_FILE"
MOST_PER_SITE = 500
RECENT_DAYS = 30
_APPLICATION = int.from_bytes(b"wagm")
_WAIT_SECONDS = 30
_CREATING = threading.Lock()
_COLUMNS = [each.name for each in fields(Entry)]
_ON_SITE = "site IN (SELECT site FROM (SELECT DISTINCT site FROM runs) WHERE covers(?, site))"
_SCHEMA = (
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, site TEXT NOT NULL, time TEXT NOT NULL,
        goal TEXT NOT NULL, outcome TEXT NOT NULL, ending TEXT NOT NULL, steps INTEGER NOT NULL,
        answer TEXT, lesson TEXT
    )""",
    "CREATE INDEX runs_by_site ON runs (site, id)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
)


def timestamp(days_ago: int = 0) -> str:
    """Return the current UTC time, or that of some days ago, as the memory stores it."""
    return f"{datetime.now(UTC) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"


class Memory:
    """The stored runs of every site. Any thread may call a method: each has its own connection.

    A file that cannot be used raises InputError. Reading makes no file. A `site` to read or to
    clear is a result of `site_of`, and can stand for several origins.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        named = path or os.environ.get(FILE_VARIABLE, "").strip()
        self.path = user_path(named).absolute() if named else data_folder() / "memory.db"

    def check(self) -> None:
        """Make sure that a run could be stored."""
        with self._writing():
            pass

    def add(self, entry: Entry) -> int:
        """Store a run and return its number. The site's oldest runs are deleted to make room."""
        marks = ", ".join("?" * len(_COLUMNS))
        with self._writing() as database:
            insert = f"INSERT INTO runs ({', '.join(_COLUMNS)}) VALUES ({marks})"
            number = database.execute(insert, astuple(entry)).lastrowid
            database.execute(
                "DELETE FROM runs WHERE id IN "
                "(SELECT id FROM runs WHERE site = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (entry.site, MOST_PER_SITE),
            )
        assert number is not None
        return number

    def set_lesson(self, number: int, lesson: str) -> None:
        """Replace the lesson of the stored run with this number."""
        with self._writing() as database:
            database.execute("UPDATE runs SET lesson = ? WHERE id = ?", (lesson, number))

    def entries(self, site: str, limit: int = MOST_PER_SITE) -> list[Entry]:
        """Return a site's stored runs, the latest first."""
        query = f"SELECT {', '.join(_COLUMNS)} FROM runs WHERE {_ON_SITE} ORDER BY id DESC LIMIT ?"
        rows = self._read(query, site, min(limit, MOST_PER_SITE))
        return [Entry(**dict(zip(_COLUMNS, row, strict=True))) for row in rows]

    def results(self, site: str) -> dict[str, int]:
        """Count a site's recent runs by their result, the commonest first."""
        query = f"SELECT outcome, ending FROM runs WHERE {_ON_SITE} AND time >= ? ORDER BY id"
        rows = self._read(query, site, timestamp(RECENT_DAYS))
        return dict(Counter(result_of(*row) for row in rows).most_common())

    def sites(self) -> dict[str, int]:
        """Return the number of stored runs for each site."""
        return dict(self._read("SELECT site, COUNT(*) FROM runs GROUP BY site ORDER BY site"))

    def clear(self, site: str) -> int:
        """Delete a site's runs, and return how many there were."""
        if not self.path.exists():
            return 0
        with self._writing() as database:
            return database.execute(f"DELETE FROM runs WHERE {_ON_SITE}", (site,)).rowcount

    def _read(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        with self._explaining(), self._transaction("DEFERRED") as database:
            return [] if self._is_new(database) else database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        """Open a write transaction, creating the file and its table if they are missing."""
        with self._explaining():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Closing any descriptor of the file would drop the locks of this process's threads.
            with _CREATING, suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
            # A transaction that began by reading could not wait for its turn to write.
            with self._transaction("IMMEDIATE") as database:
                for statement in _SCHEMA if self._is_new(database) else ():
                    database.execute(statement)
                yield database

    @contextmanager
    def _transaction(self, kind: str) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, _WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA secure_delete = ON")  # What is cleared leaves the disk.
            database.create_function("covers", 2, covers, deterministic=True)
            database.execute(f"BEGIN {kind}")
            yield database
            database.execute("COMMIT")

    def _is_new(self, database: sqlite3.Connection) -> bool:
        """Whether a database is empty. Another program's, or a newer format, is an InputError."""
        application, version, tables = database.execute(
            "SELECT application_id, user_version, (SELECT COUNT(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not (application or version or tables):
            return True
        if application != _APPLICATION:
            raise InputError(f"{self.path} is another program's database, not webagent's memory")
        if version > FORMAT:
            raise InputError(
                f"the memory {self.path} has format {version}, and this version reads up to "
                f"{FORMAT}. Upgrade pytest-webagent."
            )
        return False

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Turn an error of SQLite or the file system into an InputError that names the file."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            cause = "it is a folder" if self.path.is_dir() else getattr(error, "strerror", error)
            raise InputError(f"cannot use the memory {self.path}: {cause}") from None
