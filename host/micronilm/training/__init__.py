"""Makes the recogniser's weights, from simulated homes and from real ones that have sub-meters. Needs PyTorch.

recordings, runs   real homes and real appliances
mixing             a window's loads: simulated, real or some of each
examples           how a meter would read them, and the right answer
fitting            the network's weights
api                `train`
"""

USUAL_STEPS = 2000
