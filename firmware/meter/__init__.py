"""The firmware at the edge of the board: ADC, clock, flash, serial, radios and the main loop."""
