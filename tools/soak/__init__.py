"""Soaks the simulated board: months of a house, power cuts, outages and a full flash. Run: python -m tools.soak"""
