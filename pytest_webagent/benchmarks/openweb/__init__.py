"""The base of the benchmarks on the open web: tasks from the hub or a file, and a start URL."""
