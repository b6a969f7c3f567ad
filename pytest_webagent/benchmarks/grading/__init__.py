"""What benchmarks share that can be graded again: the stored evidence, and the judge."""
