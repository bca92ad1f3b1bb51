"""Timing two or more sides in turn."""

import sys
from collections.abc import Callable
from time import perf_counter
from typing import Any

Result = dict[str, Any]


def alternate(
    sides: dict[str, Callable[[], Any]], rounds: int
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each side's best time in seconds, and its last answer."""
    seconds, answers = dict.fromkeys(sides, float("inf")), {}
    for _ in range(rounds):
        for name, side in sides.items():
            began = perf_counter()
            answers[name] = side()
            took = perf_counter() - began
            seconds[name] = min(seconds[name], took)
            note(f"{name}: {took:.3f} s")
    return seconds, answers


def compared(ours: float, peer: float, **details: Any) -> Result:
    return {"ratio": peer / ours, "ours_seconds": ours, "peer_seconds": peer, **details}


def require(agrees: bool, difference: str) -> None:
    if not agrees:
        raise SystemExit(f"The answers differ: {difference}")


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
