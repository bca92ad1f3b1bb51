"""Outcome subgroups: the deep mixture network (DMNN), and what explains it."""
