"""From readings that come at any time, or only on change, to the flows of each second.

    series      what the settings ask for, and the units
    pace        whether a sensor keeps a beat, which says what its silence means
    tracks      one series' watts over time; counters and supplies are the same for kWh, and for solar and batteries
    suspicions  a frozen logger, and a counter that was taken for power
    sampler     adds the tracks up, as far as all of them are settled; seconds cuts the sum up
    doubts      what to tell the owner

What a later reading may yet disprove is not booked: it waits, and then becomes energy or a gap.
"""
