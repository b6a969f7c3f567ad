"""What is saved from an episode's browser: traffic, a Playwright trace, a video, downloads."""
