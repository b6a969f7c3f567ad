"""Run code that cannot be installed beside this package in a worker with its own Python."""
