"""Stored evidence and the judge model, for benchmarks whose episodes can be graded again."""
