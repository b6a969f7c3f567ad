"""Earlier goals on a site, how each ended, and what was learned from the failures."""

from pytest_webagent.memory.store import Entry, Memory, site_of

__all__ = ["Entry", "Memory", "site_of"]
