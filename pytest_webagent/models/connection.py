"""A provider's SDK client, which sends one request at a time and never retries."""

import asyncio
import contextvars
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx2

from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.models.access import Access
from pytest_webagent.models.faults import ProviderError, fault_of
from pytest_webagent.models.providers import Provider
from pytest_webagent.models.settings import ModelSettings

T = TypeVar("T")

_AZURE_API_VERSION = "2025-04-01-preview"
_NO_KEY = "no-key"  # The SDKs insist on one, and would otherwise look for their own.
_ACCOUNT_VARIABLES = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_ORGANIZATION_ID")


class Connection:
    """A provider's SDK client with its credentials. It belongs to the loop that first uses it."""

    def __init__(self, provider: Provider, settings: ModelSettings, access: Access) -> None:
        self.access = access
        self.secrets = {access.key, *(os.environ.get(v, "") for v in _ACCOUNT_VARIABLES)} - {""}
        self._timeout = settings.timeout
        self._entra_token = ""
        shared = {"max_retries": 0, "timeout": httpx2.Timeout(None, connect=10)}
        self._sdk: Any
        if provider.sdk == "anthropic":
            import anthropic

            self._sdk, self._client = anthropic, self._anthropic(provider, shared)
        else:
            import openai

            self._sdk, self._client = openai, self._openai(provider, settings, shared)
        self._withheld = dict.fromkeys(self._ambient_headers(provider), self._sdk.Omit())

    def _anthropic(self, provider: Provider, shared: Mapping[str, Any]) -> Any:
        import anthropic

        access = self.access
        url = access.url.rstrip("/").removesuffix("/v1") or None  # The SDK adds its own.
        key: dict[str, Any] = {"api_key": access.key or _NO_KEY}
        if provider.name == "bedrock":
            client = anthropic.AsyncAnthropicBedrock(
                base_url=url, aws_region=access.region, **key, **shared
            )
            if access.aws_credentials:
                client.api_key = None
            return client
        if access.variable == "ANTHROPIC_AUTH_TOKEN":
            key = {"auth_token": access.key}
        return anthropic.AsyncAnthropic(base_url=url, **key, **shared)

    def _openai(
        self, provider: Provider, settings: ModelSettings, shared: Mapping[str, Any]
    ) -> Any:
        import openai

        access = self.access
        key: dict[str, Any] = {"api_key": access.key or _NO_KEY}
        if provider.name != "azure":
            return openai.AsyncOpenAI(base_url=access.url, **key, **shared)
        if access.entra_token:
            key = {"azure_ad_token_provider": lambda: self._entra_token}
        elif access.variable == "AZURE_OPENAI_AD_TOKEN":
            key = {"azure_ad_token": access.key}
        version = settings.api_version or os.environ.get("OPENAI_API_VERSION")
        return openai.AsyncAzureOpenAI(
            azure_endpoint=access.url.rstrip("/").removesuffix("/v1").removesuffix("/openai"),
            api_version=version or _AZURE_API_VERSION,
            **key,
            **shared,
        )

    def _ambient_headers(self, provider: Provider) -> list[str]:
        """The headers to withhold: those that the SDK fills in for its maker's own server."""
        maker = self._sdk.__name__
        if provider.name == maker and self.access.trusted:
            return []
        custom = os.environ.get(f"{maker.upper()}_CUSTOM_HEADERS", "")
        names = [line.partition(":")[0].strip() for line in custom.splitlines() if ":" in line]
        return ["OpenAI-Organization", "OpenAI-Project", *names]

    async def post(self, path: str, body: Mapping[str, Any]) -> httpx2.Response:
        """Send one request and return its successful response. Any failure raises ProviderError."""
        await self._sign_in()
        try:
            async with asyncio.timeout(self._timeout):
                response: httpx2.Response = await self._client.post(
                    path, body=body, cast_to=httpx2.Response, options={"headers": self._withheld}
                )
                return response
        except self._sdk.APIStatusError as error:
            failed = error.response
            fault = fault_of(failed.status_code, failed.headers, failed.content)
        except TimeoutError:
            fault = ProviderError(None, f"no reply within timeout={self._timeout:g} seconds")
        except (self._sdk.APIConnectionError, httpx2.RequestError) as error:
            fault = ProviderError(
                None, f"no reply from {self.address}: {error.__cause__ or error!r}"
            )
        raise fault  # Out here, it is not chained to the SDK's error, which may quote the key.

    @property
    def address(self) -> str:
        return str(self._client.base_url).rstrip("/")

    async def _sign_in(self) -> None:
        """Refresh the Entra ID token or the AWS keys, if the connection uses either."""
        if self.access.entra_token:
            self._entra_token = await _fetch(self.access.entra_token)
            self.secrets.add(self._entra_token)
        elif self.access.aws_credentials:
            keys = await _fetch(self.access.aws_credentials.get_frozen_credentials)
            self._client.aws_access_key = keys.access_key
            self._client.aws_secret_key = keys.secret_key
            self._client.aws_session_token = keys.token
            self.secrets.update(filter(None, (keys.access_key, keys.secret_key, keys.token)))

    async def close(self) -> None:
        await self._client.close()


async def _fetch(credentials: Callable[[], T]) -> T:
    """Get credentials outside the episode's context, so that no cassette records the exchange."""
    loop = asyncio.get_running_loop()
    try:
        with off_the_clock():
            return await loop.run_in_executor(None, contextvars.Context().run, credentials)
    except Exception as error:
        fault = ProviderError(401, f"could not sign in: {error}")
    raise fault
