"""From a live page to an observation: its tree, HTML, text and screenshot."""
