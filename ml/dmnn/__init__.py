"""Outcome subgroups: the deep mixture network (DMNN), and what explains it."""

TEST_SHARE = 0.15
"""Here, so that an export can read it without loading torch."""
