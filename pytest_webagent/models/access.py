"""Where a model is served, and the credentials that may be sent there."""

import ipaddress
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.core.errors import InputError
from pytest_webagent.models.providers import REPLAY_DOMAIN, Api, Provider
from pytest_webagent.models.settings import ModelSettings

_ENTRA_SCOPE = "https://cognitiveservices.azure.com/.default"
_OTHER_WAYS = {
    "azure": ", or add the setting auth=entra to sign in with Entra ID",
    "bedrock": ", or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
}


@dataclass(frozen=True)
class Access:
    """The address of a model's server, and the credentials to send there."""

    url: str
    """The base URL. It is empty for Bedrock's own, which the SDK derives."""
    key: str = field(default="", repr=False)
    variable: str = ""
    """The environment variable that `key` came from."""
    entra_token: Callable[[], str] | None = field(default=None, repr=False)
    aws_credentials: Any = field(default=None, repr=False)
    region: str = "us-east-1"
    trusted: bool = False
    """Whether the server may see what the provider's own variables hold."""


def check_url(url: str, source: str) -> None:
    """Raise an InputError that names `source` unless the URL is a plain HTTP base URL."""
    # The URL is not quoted: it may hold a password.
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.username or parts.password or parts.query:
            raise InputError(f"{source} must hold no password or query. Give a key with key_env.")
        plain = url.isprintable() and " " not in url
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain:
            return
    raise InputError(f"{source} must be a URL like http://localhost:8000/v1")


def replay_access(provider: Provider) -> Access:
    """Access for a replay: no credentials, and a host that cannot exist."""
    return Access(f"https://{provider.name}.{REPLAY_DOMAIN}{urlsplit(provider.url).path}")


def find_access(name: str, provider: Provider, settings: ModelSettings) -> Access:
    """Find a model's address and credentials. An InputError names a variable that is missing."""
    if from_variable := _read(provider.url_variable):
        check_url(from_variable, provider.url_variable)
    url = settings.base_url or from_variable or provider.url
    if not url and provider.name == "azure":
        also = settings.auth == "key" and not any(map(_read, provider.key_variables))
        raise InputError(
            f"{name} needs an endpoint: set {provider.url_variable} to "
            f"https://RESOURCE.openai.azure.com{', and AZURE_OPENAI_API_KEY' if also else ''}."
        )
    hosted = not url or _in_domains(url, provider)
    trusted = hosted or url.rstrip("/") == from_variable.rstrip("/") or _is_loopback(url)

    if settings.auth == "entra":
        return Access(url, entra_token=_entra(name), trusted=trusted)
    variables = [settings.key_env] if settings.key_env else provider.key_variables * trusted
    variable = next(filter(_read, variables), "")
    key = _read(variable) if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
    region, aws_credentials = Access.region, None
    if provider.name == "bedrock" and trusted:
        region, aws_credentials = _aws(name, settings, signs=not key and not settings.key_env)
    if not key and not aws_credentials and (hosted or settings.key_env):
        ways = "" if settings.key_env else _OTHER_WAYS.get(provider.name, "")
        raise InputError(f"{name} needs a key: set {' or '.join(variables)}{ways}.")
    return Access(url, key, variable, None, aws_credentials, region, trusted)


def default_api(provider: Provider, settings: ModelSettings) -> Api:
    """The API for a model whose settings name none, which depends on who serves it."""
    url = settings.base_url or _read(provider.url_variable) or provider.url
    with suppress(ValueError):  # A bad variable is reported with the credentials.
        if provider.own_api and _in_domains(url, provider):
            return provider.own_api
    return provider.apis[0]


def is_own_or_local(url: str, provider: Provider) -> bool:
    """Whether an address is the provider's own or on this machine, and so may have its key."""
    return _in_domains(url, provider) or _is_loopback(url)


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _in_domains(url: str, provider: Provider) -> bool:
    parts = urlsplit(url)
    own = f".{parts.hostname}".endswith(tuple(f".{domain}" for domain in provider.domains))
    return own and parts.scheme == "https"


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _entra(name: str) -> Callable[[], str]:
    """A function that gets an Entra ID token for Azure."""
    try:
        from azure.identity import DefaultAzureCredential, get_bearer_token_provider
    except ImportError:
        raise InputError(
            f"{name}: auth=entra needs azure-identity. Run `pip install 'pytest-webagent[azure]'`."
        ) from None
    return get_bearer_token_provider(DefaultAzureCredential(), _ENTRA_SCOPE)


def _aws(name: str, settings: ModelSettings, *, signs: bool) -> tuple[str, Any]:
    """The AWS region and, if requests are to be signed, the credentials of AWS's usual chain."""
    region = settings.region or _read("AWS_REGION") or _read("AWS_DEFAULT_REGION")
    credentials = None
    if signs and not find_spec("boto3"):
        raise InputError(
            f"{name} needs AWS_BEARER_TOKEN_BEDROCK. To use AWS credentials instead, "
            "run `pip install 'pytest-webagent[bedrock]'`."
        )
    if signs or (not region and find_spec("boto3")):
        import boto3

        try:
            session = boto3.Session()
            region = region or session.region_name
            credentials = session.get_credentials() if signs and region else None
        except Exception as error:  # botocore's errors share no base with its plugins'.
            raise InputError(f"{name}: AWS credentials: {error}") from None
    if not region:
        raise InputError(f"{name} needs a region: set AWS_REGION, or the setting region=NAME.")
    return region, credentials
