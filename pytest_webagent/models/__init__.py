"""Language models: providers, their APIs, retries and prices."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pytest_webagent.core.spec import Spec

if TYPE_CHECKING:
    from pytest_webagent.models.model import ProviderModel
    from pytest_webagent.models.providers import Api


def load_model(
    spec: Spec,
    *,
    base_url: str | None = None,
    offline: bool = False,
    recorded_api: "Callable[[str], Api | None]" = lambda _: None,
) -> "ProviderModel":
    """The model that `spec` names. No SDK is imported until its first call.

    `base_url` is the default for the setting of that name. An `offline` model is for replay: it
    reads no credential, never waits, and addresses a host that cannot exist. `recorded_api` gives
    the API on which the caller's cassette called the model of a name, which beats the default.
    """
    from pytest_webagent.models.model import ProviderModel

    return ProviderModel(spec, base_url=base_url, offline=offline, recorded_api=recorded_api)
