"""Benchmarks: `python -m benchmarks [NAME ...]` prints the figures in the docs."""
