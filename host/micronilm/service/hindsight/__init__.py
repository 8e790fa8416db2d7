"""A better answer than the model's first, from the recogniser, once it has seen what followed.

looking     the recogniser on the stored days up to some moment
sources     which appliances it answers for
engine      the model, whose answers wait for a look before they are booked
runs        starts and finishes, from the two together
"""
