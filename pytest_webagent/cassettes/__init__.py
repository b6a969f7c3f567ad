"""Record an episode's HTTP calls in a VCR cassette, and replay them with no network."""

from pytest_webagent.cassettes.cassette import Cassette, Match, Mode
from pytest_webagent.cassettes.file import cassette_path, pairs_in, unused_in
from pytest_webagent.cassettes.messages import CassetteMiss, CassetteStop, Exchange
from pytest_webagent.cassettes.routing import unrecorded

__all__ = [
    "Cassette",
    "CassetteMiss",
    "CassetteStop",
    "Exchange",
    "Match",
    "Mode",
    "cassette_path",
    "pairs_in",
    "unrecorded",
    "unused_in",
]
