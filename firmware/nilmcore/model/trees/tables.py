"""How the trees method's tables are grouped for the kernels."""

from collections import namedtuple

# fmt: off
# What follows the mains, and the features that come of it. The last five serve a delay.
Trackers = namedtuple("Trackers", (
    "median", "trends", "blocks", "shifts", "detector", "rises", "bands", "minute", "inrush",
    "pairs", "first", "features", "scout", "ahead", "ring", "queue", "ends",
))
# Forest n tells level n from the lower ones. The forests after those correct each level's watts.
Forests = namedtuple("Forests", ("first", "biases", "tested", "cuts", "leaves"))
Trees = namedtuple("Trees", (
    "trackers", "forests", "hmm", "levels", "members", "unlisted", "units", "quantiles", "trust",
    "every", "scores", "evidence", "paths", "before", "beliefs", "chosen", "presence", "gains",
    "memory", "fallbacks", "watts", "confidence",
))
# fmt: on
