"""The applications: how each is started, and how a list of records is stored in it."""

import re
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from real_apps import servers

from examples.shop import shop

SHOP_PAGES = shop.PAGES
DJANGO_SETTINGS = """
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # The default is slow.
"""
DJANGO_URLS = """
from django.contrib.auth.admin import UserAdmin
UserAdmin.list_editable = ["is_staff"]  # A box with no name in each row.
"""


class Record(NamedTuple):
    """A product, user or file. `key` names it, and `value` is its price, address, bin or code."""

    id: int
    key: str
    value: str


@dataclass(frozen=True)
class Site:
    """An application with its records, and selectors of the parts that changes work on."""

    serve: Callable
    store: Callable
    records: list[Record]
    value: str
    """The form of a record's value, with a place for a number."""
    menu: str
    rows: str
    blocks: str
    """The elements that can be wrapped."""
    content: str
    """The element in which a notice or a footer goes."""
    sample: float
    """How many action tasks are replayed for each change and seed, on average."""
    unfit: tuple[str, ...] = ()
    """The changes that cannot be made to this application as they are described."""


@contextmanager
def database(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        yield connection


def serve_shop(folder, password, version):
    shop.PAGES = Path(shutil.copytree(SHOP_PAGES, folder / "pages"))
    return shop.serve()


def store_shop(folder, records):
    """Repeat the home page's first product for each record."""
    home = (SHOP_PAGES / "home.html").read_text()
    first, second = re.findall(r"  <div>.*\n  <div><button.*\n", home)
    rows = [
        first.replace("Blue mug", key).replace("blue mug", key.lower()).replace("$mug", value)
        for _, key, value in records
    ]
    (shop.PAGES / "home.html").write_text(home.replace(first + second, "".join(rows)))
    shop.PRICES.update({key: value for _, key, value in records})


def serve_django(folder, password, version):
    return servers.django(folder, password, version, settings=DJANGO_SETTINGS, urls=DJANGO_URLS)


def store_django(folder, records):
    with database(folder / "db.sqlite3") as db:
        for table in ("django_admin_log", "auth_group", "auth_user where username != 'ada'"):
            db.execute(f"delete from {table}")
        db.executemany(
            """insert into auth_user (id, username, email, first_name, last_name, password,
            is_superuser, is_staff, is_active, date_joined)
            values (?, ?, ?, '', '', '!', 0, 0, 1, '2025-01-01')""",
            records,
        )


def serve_datasette(folder, password, version):
    with database(folder / "shop.db") as db:
        db.execute("create table products (id integer primary key, name, colour, bin)")
    return servers.datasette(folder)


def store_datasette(folder, records):
    with database(folder / "shop.db") as db:
        db.execute("delete from products")
        rows = [(n, key, ("red", "blue", "green")[n % 3], value) for n, key, value in records]
        db.executemany("insert into products values (?, ?, ?, ?)", rows)


def serve_jupyterlab(folder, password, version):
    return servers.jupyterlab(folder, password)


def store_jupyterlab(folder, records):
    for state in ("workspaces", "user-settings"):
        for file in (folder / ".jupyter" / "lab" / state).rglob("*.jupyterlab-*"):
            file.unlink()
    for file in folder.glob("*.txt"):
        file.unlink()
    for _, key, value in records:
        (folder / f"{key}.txt").write_text(f"The door code is {value}\n")


def numbered(keys, value):
    return [Record(n, key, value.format(n * 7919 % 9973)) for n, key in enumerate(keys, 11)]


SITES = {
    "shop": Site(
        serve_shop,
        store_shop,
        [Record(11, "Blue mug", "12.50"), Record(12, "Teapot", "30.00")],
        value="{}.25",
        menu="div:has(> a)",
        rows="form > div:has(> button[value])",
        blocks="form, form > div, input, button, a",
        content="body",
        sample=2,
        unfit=("record-ids", "menu-order", "button-tag"),
    ),
    "django": Site(
        serve_django,
        store_django,
        numbered([f"clerk-{n}" for n in range(1, 7)], "desk{}@example.com"),
        value="desk{}@example.com",
        menu="#user-tools > a, #changelist-filter li, .app-auth tbody tr",
        rows="#result_list tbody tr",
        blocks="form, table, .form-row, td > *, th > a, [type=submit]",
        content="#content",
        sample=1,
    ),
    "datasette": Site(
        serve_datasette,
        store_datasette,
        numbered(["Bowl", "Jug", "Kettle", "Ladle", "Plate", "Sieve", "Tray", "Whisk"], "K{}"),
        value="K{}",
        menu=".crumbs > a, .export-links > a",
        rows=".rows-and-columns tbody tr",
        blocks="form, table, td > a, input",
        content="section.content",
        sample=1,
        unfit=("record-ids",),  # Its ids are shown, as the names of the rows' links.
    ),
    "jupyterlab": Site(
        serve_jupyterlab,
        store_jupyterlab,
        numbered([f"report-{n}" for n in range(1, 6)], "K{}"),
        value="K{}",
        menu="#jp-MainMenu li:last-child",
        rows=".jp-DirListing-item",
        blocks="ul.jp-DirListing-content, ul.lm-Menu-content, ul.lm-MenuBar-content",
        content="#filebrowser",
        sample=0.3,
        # It finds a menu's items by their place, so a sibling that a script adds would break it.
        unfit=("record-ids", "menu-order", "hidden-twin", "similar-button", "hint", "other-value"),
    ),
}
