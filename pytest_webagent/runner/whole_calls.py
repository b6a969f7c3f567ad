"""Keep an agent's requests and replies whole, for the episode's calls.json."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlsplit

from pytest_webagent.cassettes import Exchange
from pytest_webagent.cassettes.content import map_text
from pytest_webagent.core.episode import Episode
from pytest_webagent.models.streams import whole_reply
from pytest_webagent.results.calls import WholeCall, calls_files


class WholeCalls:
    """The model calls of one episode that generated a reply, apart from those of its grading."""

    def __init__(self, hide: Callable[[str], str]) -> None:
        """`hide` masks the secrets that are known when it is called."""
        self._hide = hide
        self.agents_turn = False
        """Whether the runner is waiting for the agent, and not for an action, guard or task."""
        self._calls: dict[int, tuple[WholeCall, bool]] = {}

    def add(self, exchange: Exchange) -> None:
        call = WholeCall(
            step=exchange.step,
            path=urlsplit(exchange.url).path,
            request=exchange.sent.body,
            response=whole_reply(exchange.response),
            inexact=exchange.sent.inexact,
            images=exchange.sent.images,
        )
        self._calls[exchange.number] = call, self.agents_turn

    def clear(self) -> None:
        self._calls.clear()

    def attached_to(self, episode: Episode, *, driving: bool, has_secrets: bool) -> Episode:
        """The episode with the files that hold its agent's calls, if any call was made.

        It is always the turn of an agent that is `driving`. Its screenshots hide no secret.
        """
        if not episode.calls:
            return episode
        made = (self._calls[number] for number in sorted(self._calls))
        calls = [self._masked(call) for call, in_turn in made if in_turn or driving]
        files = calls_files(calls, episode.steps, own_images=not (driving and has_secrets))
        return replace(episode, attachments={**episode.attachments, **files})

    def _masked(self, call: WholeCall) -> WholeCall:
        """The call without the secrets that only a later call has shown to be such."""
        try:
            request, response = map_text([call.request, call.response], self._hide)
        except RecursionError:
            return replace(call, request=None, response=None, images=())
        return replace(call, request=request, response=response)
