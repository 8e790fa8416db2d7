"""Simulated homes, for the demo, the compiler and the recogniser's training. Nothing in them was measured.

dice, shapes     chance, and the shapes that a run is made of
place            the climate and the season
household        who lives there, when they do things, and the weather
controls         thermostats, time switches and the grid's own switching
cold, kitchen, laundry, water, heat_pumps, heaters, climate, car, leisure, background
                 the appliances, each drawn from the range of common ratings
panels           what a roof makes
homes            which of them a home has, and the table that its meter would give
"""
