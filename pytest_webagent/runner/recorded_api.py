"""Which of OpenAI's two APIs an episode's cassette was recorded on."""

import json
from functools import partial

from pytest_webagent.cassettes import Cassette
from pytest_webagent.cassettes.content import endpoint
from pytest_webagent.cassettes.messages import Request
from pytest_webagent.cassettes.routing import recorder_for
from pytest_webagent.core.model_requests import model_named
from pytest_webagent.models.providers import PROVIDERS, Api

_APIS: dict[str, Api] = {"POST /chat/completions": "chat", "POST /responses": "responses"}


def recorded_api(model: str) -> Api | None:
    """The API of this model's next call in the caller's cassette, or else of its last one.

    An agent and a judge can reach one model through different APIs, so each call asks anew.
    """
    cassette = recorder_for(partial(_request_to, model))
    if not isinstance(cassette, Cassette):
        return None
    stored = cassette.recordings
    ahead = [each for each in stored[cassette.replayed_calls :] if each.step >= cassette.step]
    for each in (*ahead, *reversed(stored)):
        api = _APIS.get(endpoint(each.method, each.url, each.content))
        if api and model_named(each.url, each.content) == model:
            return api
    return None


def _request_to(model: str) -> Request:
    """A request that is routed as any call of this model is. It is never sent."""
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": ""}]})
    return Request("POST", f"{PROVIDERS['openai'].url}/chat/completions", (), body.encode())
