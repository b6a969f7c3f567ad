from tests.support.arena import arena, cache, play  # noqa: F401
