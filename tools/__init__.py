"""Benchmarks, fuzzers and other things that only developers run, each as `python -m tools.NAME`."""
