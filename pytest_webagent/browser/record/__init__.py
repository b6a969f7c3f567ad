"""Instruments that record an episode's browser: its traffic, a Playwright trace, a video."""
