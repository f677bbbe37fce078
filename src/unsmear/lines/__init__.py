"""How many lines are in a spectrum, where, and how strong."""
