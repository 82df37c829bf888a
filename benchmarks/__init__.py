"""Measurements of speed and quality. Each runs as `python -m benchmarks.NAME` and writes its tables into docs/."""
