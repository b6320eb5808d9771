"""Reading frames: labels, dtypes, kinds, weights and every check on input, for all methods."""
