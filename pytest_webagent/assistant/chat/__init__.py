"""`webagent chat`: a conversation in a window of its own, beside the browser."""
