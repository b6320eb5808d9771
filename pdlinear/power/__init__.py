"""Yeo-Johnson transforms: the curve, and the pairwise, Tetrad and structural searches."""
