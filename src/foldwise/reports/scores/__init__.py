"""Anyone's table of scores, in the form of scores.csv."""
