"""Sizes that the host and the board agree on."""

MOST_WATTS = 65535  # a reading is one 16-bit item
MOST_APPLIANCES = 32
MOST_NAME_BYTES = 48  # as UTF-8
LONGEST_PERIOD_S = 3600

QUANTITIES = ("real", "apparent")  # files store the position
NOT_APPLIANCES = ("time", "mains", "other", "always_on", "quantity")
