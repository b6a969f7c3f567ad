"""Language models: providers, their APIs, retries and prices."""

from typing import TYPE_CHECKING

from pytest_webagent.core.spec import Spec

if TYPE_CHECKING:
    from pytest_webagent.models.model import ProviderModel


def load_model(
    spec: Spec, *, base_url: str | None = None, offline: bool = False
) -> "ProviderModel":
    """The model that `spec` names. No SDK is imported until its first call.

    `base_url` is the default for the setting of that name. An `offline` model is for replay: it
    reads no credential, never waits, and addresses a host that cannot exist.
    """
    from pytest_webagent.models.model import ProviderModel

    return ProviderModel(spec, base_url=base_url, offline=offline)
