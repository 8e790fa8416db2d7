"""Measures the whole firmware in the memory of a board. Run: python -m tools.heap"""
