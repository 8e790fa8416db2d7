"""How a model's tables are grouped for the kernels."""

from collections import namedtuple

# The HMM. Costs are eighths of a bit; A is listed by the super-state that it leads into.
Hmm = namedtuple("Hmm", ("states", "prior", "into", "sources", "costs"))
# What a super-state means: `digit_bits` for each appliance pick one of its levels in watts.
Levels = namedtuple("Levels", ("appliances", "digit_bits", "digits", "first", "watts"))
# B, listed by reading. Only bins that training saw have a row.
Emissions = namedtuple("Emissions", ("bin_watts", "rows", "bins", "first", "states", "costs"))
