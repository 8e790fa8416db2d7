"""Turning the files that people have into the table.

A file passes through these modules in order:

    opening       takes it out of its container (containers/), and finds its reader if it has one of its own (layouts/)
    text/         finds the separator and the header, and reads times and numbers as they are spelled
    sheets        splits it into channels (descriptors, long_files) in order of UTC (ordering), by layouts.toml
    choosing      picks the mains, the generation and the appliances
    power         turns each channel into watts over spans of time (meanings, counters, timeline)
    joining       averages the spans over the table's rows (rows)
    mains         makes the flows and their sum, and tells generation by its shape
    appliances    corrects other files' clocks (offset) and gives watts to on/off labels (switches)

conversion.py runs these steps, and summary.py says what was read.
"""
