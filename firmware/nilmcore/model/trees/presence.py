"""Whether each appliance is still in the home. Only one that is gets the benefit of the doubt.

An appliance earns credit while it is surely running, and spends it as time passes. The trees remember half a day, so
without this they would go on taking look-alikes for a dishwasher that left last month.
"""

import sys

if sys.implementation.name != "micropython":
    from nilmcore._host import const, micropython, ptr8, ptr16, ptr32

SPENT = const(16)  # the credit that one reading costs
MOST_GAIN = const(65535)  # that one reading earns
_SURE = const(64)  # in 256ths: an appliance is surely running if it is at this quantile of its states
_MOST_DAYS = const(6)

# The table.
READINGS = const(0)  # since the last decision
DAY = const(1)  # what a day costs. With less credit an appliance is in doubt
# For each appliance:
CREDIT = const(2)
QUANTILE = const(3)  # when it is not in doubt
_GAIN = const(4)
PRESENCE_FIELDS = const(3)


@micropython.bytecode
def follow_presence(
    table: ptr32, beliefs: ptr32, appliances: int, first: ptr32, chosen: ptr16, gains: ptr16, quantiles: ptr8
) -> int:
    """Settle the readings that the last decision stood for, note this one, and set the quantiles of the next."""
    most = _MOST_DAYS * table[DAY]
    for appliance in range(appliances):
        slot = appliance * PRESENCE_FIELDS
        credit = table[slot + CREDIT] + (table[slot + _GAIN] - SPENT) * table[READINGS]
        table[slot + CREDIT] = 0 if credit < 0 else most if credit > most else credit
        quantiles[appliance] = _SURE if table[slot + CREDIT] < table[DAY] else table[slot + QUANTILE]
        total = 0
        for other in range(first[appliance], first[appliance + 1]):
            total += beliefs[other]
        level = first[appliance]
        if beliefs[level] < (total >> 8) * _SURE:
            level = chosen[appliance] - first[appliances]
        table[slot + _GAIN] = gains[level]
    table[READINGS] = 0
    return 0
