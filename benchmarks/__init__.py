"""Speed and quality measurements. docs/benchmarks.md has the method and the results."""
