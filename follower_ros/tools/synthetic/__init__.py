"""Rendered footage, for the demo, tests and benchmarks."""
