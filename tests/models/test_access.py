import json
import sys
import threading
from contextvars import ContextVar
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.models import access, load_model
from pytest_webagent.models.providers import split_name
from pytest_webagent.models.settings import ModelSettings
from tests.support.model_server import Fault


@pytest.mark.parametrize(
    ("spec", "missing"),
    [
        ("claude-opus-5", "ANTHROPIC_API_KEY"),
        ("gpt-5.5", "OPENAI_API_KEY"),
        ("gpt-5.5,base_url=https://eu.api.openai.com/v1", "OPENAI_API_KEY"),
        ("openrouter/a/b", "OPENROUTER_API_KEY"),
        ("kimi-k3", "MOONSHOT_API_KEY"),
        ("azure/a", "AZURE_OPENAI_ENDPOINT"),
        ("azure/a,base_url=https://a.openai.azure.com", "AZURE_OPENAI_API_KEY.*auth=entra"),
        ("bedrock/a", "AWS_REGION"),
        ("bedrock/a,region=us-east-1", "AWS_BEARER_TOKEN_BEDROCK.*AWS_ACCESS_KEY_ID"),
        ("openai/a,base_url=http://127.0.0.1:1,key_env=MY_KEY", "MY_KEY"),
    ],
)
def test_a_missing_credential_is_named(spec, missing, environment):
    environment(OPENAI_API_KEY=" ", MY_KEY="")
    with pytest.raises(InputError, match=missing):
        load_model(Spec.parse(spec)).check_credentials()
    load_model(Spec.parse(spec), offline=True).check_credentials()


def test_a_call_with_no_key_stops_the_run(load):
    with pytest.raises(EpisodeStop, match="set MY_KEY") as stop:
        load("gpt-5.5,key_env=MY_KEY").complete_sync("Hi")
    assert stop.value.fatal


def test_a_damaged_key_is_not_quoted(environment):
    environment(OPENAI_API_KEY="s3cret\N{HORIZONTAL ELLIPSIS}")
    with pytest.raises(InputError, match=r"^OPENAI_API_KEY holds a character") as error:
        load_model(Spec("gpt-5.5")).check_credentials()
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        (None, True),
        ("https://eu.api.openai.com/v1", True),
        ("http://localhost:8000/v1", True),
        ("https://gateway.example/v1/", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://other.example/v1", False),
    ],
)
def test_where_the_providers_key_may_go(url, sent, environment):
    environment(OPENAI_API_KEY="dummy", OPENAI_BASE_URL="https://gateway.example/v1")
    provider, _ = split_name("gpt-5.5")
    assert bool(access.find_access("m", provider, ModelSettings(base_url=url)).key) == sent
    assert access.find_access(
        "m", provider, ModelSettings(base_url=url, key_env="OPENAI_API_KEY")
    ).key


@pytest.mark.parametrize("spec", ["openai/a", "claude-opus-5", "kimi-k3", "azure/a", "bedrock/a"])
def test_a_strangers_server_gets_nothing_from_the_environment(
    spec, load, server, environment, monkeypatch
):
    monkeypatch.setattr(access, "_is_loopback", lambda url: False)
    model = load(spec, "ok", Fault(401))
    names = "OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY"
    names += " ANTHROPIC_AUTH_TOKEN MOONSHOT_API_KEY AZURE_OPENAI_AD_TOKEN AWS_BEARER_TOKEN_BEDROCK"
    environment(**dict.fromkeys(names.split(), "s3cret"))
    environment(OPENAI_CUSTOM_HEADERS="X-A: s3cret", ANTHROPIC_CUSTOM_HEADERS="X-A: s3cret")
    model.check_credentials()
    assert model.complete_sync("Hi").text == "ok"
    assert "s3cret" not in str(server.requests[0].headers)
    with pytest.raises(EpisodeStop, match=r"No key was sent.*key_env"):
        model.complete_sync("Hi")


def test_the_providers_own_variables_are_used(load, server, environment):
    environment(OPENAI_BASE_URL=f"{server.url}/v1", OPENAI_API_KEY="dummy", OPENAI_ORG_ID="org-1")
    load("gpt-5.5", "ok", base_url=None).complete_sync("Hi")
    load("claude-opus-5", "ok", base_url=f"{server.url}/v1/").complete_sync("Hi")
    assert [r.path for r in server.requests] == ["/v1/chat/completions", "/v1/messages"]
    assert server.requests[0].headers["openai-organization"] == "org-1"


def test_bedrock_requests_are_signed(load, server, environment):
    environment(AWS_ACCESS_KEY_ID="AKIADUMMY", AWS_SECRET_ACCESS_KEY="x1", AWS_SESSION_TOKEN="t0")
    assert load("bedrock/anthropic.claude-opus-5", "ok").complete_sync("Hi").text == "ok"
    headers = server.requests[0].headers
    assert headers["authorization"].startswith("AWS4-HMAC-SHA256 Credential=AKIADUMMY/")
    assert "/eu-west-1/bedrock/aws4_request" in headers["authorization"]
    assert headers["x-amz-security-token"] == "t0"


def test_a_missing_extra_gives_the_install_command(environment, monkeypatch):
    monkeypatch.setattr(access, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[bedrock\]'"):
        load_model(Spec("bedrock/a")).check_credentials()
    monkeypatch.setitem(sys.modules, "azure.identity", None)
    with pytest.raises(InputError, match=r"pip install 'pytest-webagent\[azure\]'"):
        load_model(Spec.parse("azure/a,auth=entra,base_url=http://127.0.0.1:1")).check_credentials()


class TokenHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        token = {"access_token": "entra-token", "expires_on": "4102444800", "token_type": "Bearer"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(token).encode())

    def log_message(self, *_):
        pass


def test_an_entra_token_is_fetched_once_and_outside_the_episode(
    load, server, environment, monkeypatch
):
    import requests

    episode, seen, send = ContextVar("episode", default=None), [], requests.Session.send
    monkeypatch.setattr(
        requests.Session, "send", lambda *a, **k: seen.append(episode.get()) or send(*a, **k)
    )
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as tokens:
        tokens.paths, tokens.timeout = [], 30
        threading.Thread(target=tokens.handle_request, daemon=True).start()
        environment(
            AZURE_TOKEN_CREDENTIALS="ManagedIdentityCredential",
            IDENTITY_ENDPOINT=f"http://127.0.0.1:{tokens.server_port}/token",
            IDENTITY_HEADER="dummy",
        )
        server.key = "entra-token"
        model = load("azure/prod,auth=entra", "a", "b")
        episode.set("recording")
        assert [model.complete_sync("Hi").text for _ in range(2)] == ["a", "b"]
    assert "cognitiveservices.azure.com" in tokens.paths[0]
    assert seen == [None]
