"""Make an observation of a live page: its tree, HTML, text and screenshot."""
