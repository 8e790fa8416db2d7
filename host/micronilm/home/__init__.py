"""A home's appliances, and all that its owner has said of them. It imports nothing heavy.

appliances    each has one number for life; what is merged or rejected is only marked so
kinds         what the recogniser can tell apart, and what owners call them
names         which are allowed, and which mean the same
file          formats/home.md
head_start    what a board is given
"""
