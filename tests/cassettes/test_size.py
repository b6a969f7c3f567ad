"""The work of recording and replaying does not grow by the character."""

import cProfile
import pstats

import pytest

from pytest_webagent.cassettes import Cassette, CassetteMiss

MEGABYTE = 1_000_000


def calls_made_by(function):
    """Python function calls, which unlike seconds do not depend on the machine's load."""
    with cProfile.Profile() as profile:
        function()
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("piece", ["it's a: word ", "x", "é\x85\r\n"])
def test_a_long_prompt_and_reply_are_recorded_and_replayed_whole(piece, server, path, record):
    record(lambda: server.ask("Load the libraries."))
    text = piece * (MEGABYTE // len(piece))
    server.say(text)

    def record_and_replay():
        record(lambda: server.ask(text))
        with Cassette(path, "none").active():
            assert server.ask(text) == text

    assert calls_made_by(record_and_replay) < MEGABYTE


def test_a_miss_in_a_long_prompt_shows_its_first_changes(server, path, record):
    prompt = "".join(f"[{number}] cell {number % 50}\n" for number in range(10_000))
    record(lambda: server.ask(prompt))
    changed = prompt.replace("[5000]", "new\n[5000]").replace("[9000]", "[nine]")
    with Cassette(path, "none").active(), pytest.raises(CassetteMiss) as miss:
        server.ask(changed)
    shown = ["  [4999] cell 49", "+ new", "  [5000] cell 0", "  ... and more lines"]
    assert str(miss.value).splitlines()[1:] == shown
