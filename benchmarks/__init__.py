"""Speed, memory and accuracy beside other tools. docs/benchmarks.md describes the method."""
