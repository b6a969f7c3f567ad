"""Serve each application from a temporary folder."""

import os
import sqlite3
from contextlib import closing

import pytest
import servers


@pytest.fixture
def password():
    return os.urandom(9).hex()


@pytest.fixture
def django(tmp_path, password):
    with servers.django(tmp_path, password) as url:
        yield url


@pytest.fixture
def datasette(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("create table products (id integer primary key, name, colour, price int)")
        rows = [(n, f"Item {n}", ("red", "blue", "green")[n % 3], n * 7 % 101) for n in range(300)]
        database.executemany("insert into products values (?, ?, ?, ?)", rows)
    with servers.datasette(tmp_path) as url:
        yield url


@pytest.fixture
def jupyterlab(tmp_path, password):
    with servers.jupyterlab(tmp_path, password) as url:
        yield url
