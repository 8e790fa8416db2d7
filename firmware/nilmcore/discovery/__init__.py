"""Finds appliances in the mains alone, online and in fixed memory.

A reading flows through `steps` (sized edges), `pulses` (a rise paired with its fall), `signatures` (like pulses)
and `slots` (signatures that are shown as finds); `learner` joins them. The rest is loaded on demand.
"""
