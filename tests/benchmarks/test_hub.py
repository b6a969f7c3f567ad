import sys

import pytest

from pytest_webagent.benchmarks.hub import HubDataset
from pytest_webagent.benchmarks.weblinx.demonstrations import HUB
from pytest_webagent.core.errors import InputError, setting


@pytest.fixture(autouse=True)
def served(hub):
    hub.datasets = {"lab/open": {"a/b.txt": b"open"}, "lab/gated": {"b.txt": b"gated"}}
    hub.gated = {"lab/gated": "hf_dummy"}
    return hub


def test_a_file_is_fetched_once_and_then_needs_no_hub(served):
    assert HubDataset("lab/open").file("a/b.txt").read_bytes() == b"open"
    served.datasets = {}
    assert HubDataset("lab/open").file("a/b.txt").read_bytes() == b"open"
    assert served.downloads == ["a/b.txt"]


def test_a_token_opens_a_gated_data_set(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_dummy")
    assert HubDataset("lab/gated").file("b.txt").read_bytes() == b"gated"


@pytest.mark.parametrize(
    ("dataset", "advice"),
    [
        (HubDataset("lab/gated"), "is gated. Accept its terms .* HF_TOKEN"),
        (HubDataset("lab/absent"), "is missing or closed to you"),
        (HubDataset("lab/open"), "has no file 'b.txt'"),
        (HubDataset("lab/open", "v9"), "has no revision 'v9'"),
    ],
)
def test_a_refusal_says_what_mends_it(dataset, advice):
    with pytest.raises(InputError, match=f"{advice}.*{setting('data')}"):
        dataset.file("b.txt")


def test_offline_with_an_empty_cache_names_the_variable(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="Unset HF_HUB_OFFLINE"):
        HubDataset("lab/open").file("a/b.txt")


@pytest.mark.parametrize(("dataset", "extra"), [(HubDataset("lab/open"), "hub"), (HUB, "weblinx")])
def test_a_missing_client_gives_the_install_command(monkeypatch, dataset, extra):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=rf"pip install 'pytest-webagent\[{extra}\]'"):
        dataset.file("a/b.txt")
