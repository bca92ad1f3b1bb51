"""How long computations tell their caller how far they are."""

from collections.abc import Callable

OnProgress = Callable[[float, float], None]
"""Called with the work done so far and the work in all."""


def silent(done: float, total: float) -> None:
    """Report to nobody."""


def share_of(on_progress: OnProgress, part: int, parts: int) -> OnProgress:
    """Progress through one of several equal parts, reported as progress through them all."""
    return lambda done, total: on_progress(part + done / total, parts)
