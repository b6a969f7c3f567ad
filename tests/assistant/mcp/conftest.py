import pytest

from tests.support.site import Site


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Site() as site:
        form = "<form method=post action=/order><button>Place order</button></form>"
        site.page("/", f"<h1>The mug costs 12 euros</h1>{form}")
        site.page("/order", f"<h1>Ordered</h1>{form}")
        yield site
