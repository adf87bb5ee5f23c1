"""Rules that set the weight of each term."""
