"""Turning the files that people have into the table.

A file passes through these modules in order:

    outline, cells    find the header, then read numbers (numbers) and times (stamps, zones) as they are spelled
    channels          split it into series, with the roles and units that layouts.toml gives them
    choosing          pick the mains, the generation and the appliances
    power             turn each series into watts over spans of time (measures, counters)
    conversion        join them on one clock (offset, switches) and say what was read (summary)
"""
