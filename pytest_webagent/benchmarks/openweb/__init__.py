"""What the benchmarks of the open web share: tasks from the hub or a file, and a start URL."""
