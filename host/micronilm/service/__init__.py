"""`serve`: the board's metering on a computer, fed by a meter that the home already has.

    sources/ -> feed (readings/) -> station (booking, journal, history) -> broker, web/, exporting
                                       ^                         |
                                    learning <------- jobs/ (another process) -> today, tally -> dashboard/

All but jobs/ and exporting runs in one event loop, and imports neither pandas nor numba.
"""
