"""One goal in a person's own browser: as a function, a chain, a chat or an MCP server."""
