"""Maximal correlation, and the test of whether a pair is curved."""
