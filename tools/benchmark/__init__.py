"""The benchmark: python -m tools.benchmark [PART ...]. It prints the tables of docs/speed.md."""
