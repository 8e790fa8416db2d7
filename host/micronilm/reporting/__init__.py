"""Turns a result into a page: rows -> timeline, runs and comparison -> summary -> HTML."""
