"""The passes over the rows that take a frame and options to a record."""
