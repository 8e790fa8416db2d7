"""Simulated homes, for the demo, the benchmarks and the recogniser's training. Nothing in them was measured.

dice, shapes     chance, and the shapes that a run is made of
household        who lives there, when they do things, and the weather
cold, kitchen, laundry, water, climate, car, background
                 the appliances, each drawn from the range of common ratings
homes            which of them a home has, and the table that its meter would give
"""
