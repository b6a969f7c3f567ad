"""One adapter for each HTTP library. With no tape active, each passes a call straight on."""

from pytest_webagent.cassettes.clients import aiohttp, http_client, httpx, urllib3
from pytest_webagent.cassettes.patching import ImportWatch

CLIENTS = ImportWatch(
    {
        "httpx2": httpx.install,
        "httpx": httpx.install,
        "urllib3": urllib3.install,
        "aiohttp": aiohttp.install,
        "http.client": http_client.install,
    }
)
