"""Control over what the pages of an episode send: to which hosts, and with which headers."""
