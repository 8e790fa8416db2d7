"""Runs the real firmware on MicroPython's unix port, with a simulated house, clamp and clock."""
