"""`discover`: the board's learner run over a history of the mains."""
