import os
import socket
from contextlib import ExitStack

import pytest

from pytest_webagent.core.spec import Spec
from pytest_webagent.models import load_model, retries
from tests.support.model_server import ModelServer

PREFIXES = ("ANTHROPIC_", "OPENAI_", "AZURE_", "AWS_", "OPENROUTER_", "MOONSHOT_", "KIMI_")


@pytest.fixture
def environment(monkeypatch, tmp_path):
    """No credentials, and no host but loopback. Call it to set variables."""
    for name in list(os.environ):
        if name.startswith((*PREFIXES, "IDENTITY_", "MSI_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    resolve = socket.getaddrinfo

    def loopback_only(host, *rest, **named):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    absent = str(tmp_path / "absent")
    set_variables(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=absent,
        AWS_SHARED_CREDENTIALS_FILE=absent,
        BOTO_CONFIG=absent,
    )
    return set_variables


@pytest.fixture
def server(environment):
    with ModelServer() as server:
        yield server


@pytest.fixture
def load(server, environment):
    """Load a model that is served by `server`, which will give these answers."""
    environment(AWS_REGION="eu-west-1")
    with ExitStack() as models:

        def load(spec, *answers, **options):
            if spec.startswith("bedrock/") and "AWS_ACCESS_KEY_ID" not in os.environ:
                environment(AWS_BEARER_TOKEN_BEDROCK="dummy-bedrock-key")
            server.script.extend(answers)
            options.setdefault("base_url", server.url)
            return models.enter_context(load_model(Spec.parse(spec), **options))

        yield load


@pytest.fixture
def waits(monkeypatch):
    """The back-offs that were asked for. None is waited."""
    asked = []

    async def pause(seconds):
        asked.append(seconds)

    monkeypatch.setattr(retries, "pause", pause)
    return asked


@pytest.fixture(params=["claude-sonnet-4-6", "gpt-5.5", "gpt-6-luna,api=responses"])
def each_api(request):
    return request.param
