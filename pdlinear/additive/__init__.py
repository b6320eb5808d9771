"""ACE and AVAS: terms, the choice of smoothness, the target's curve, classes and prediction."""
