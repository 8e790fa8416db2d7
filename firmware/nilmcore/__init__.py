"""Every algorithm that the board runs: integers only, no hardware, and one source for board and host."""
