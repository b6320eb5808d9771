"""What can be done with a model or learnt from a table: one job in each file."""
