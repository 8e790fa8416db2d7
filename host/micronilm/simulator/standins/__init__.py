"""What stands in for the board's hardware. These modules run on MicroPython, beside the firmware."""
