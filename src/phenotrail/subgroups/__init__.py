"""Outcome subgroups of any table, and what a study shares with them."""
