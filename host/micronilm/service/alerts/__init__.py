"""What is amiss in the home: a fridge has stopped, something is left on, or the base load has risen.

measures    the figures that each alert goes by, from a look
stillness   the evidence that a fridge has stopped
usual       those figures on the days before
alarm       raises and clears the alerts
words       each as a sentence
entities    Home Assistant's sensors for them
"""
