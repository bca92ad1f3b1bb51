"""Faults in a table, whose messages name the cause and quote no row."""


class UnusableTable(ValueError):
    """The user can mend it."""
