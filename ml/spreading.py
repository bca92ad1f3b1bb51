"""The shape of work that can be spread: one function, applied to independent items."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from phenotrail.ml.progress import OnProgress, share_of

type Work[Item, Result] = Callable[[Item, OnProgress], Result]
"""To run elsewhere, it must be a module's function or a `partial` of one."""


class Spread(Protocol):
    def __call__[Item, Result](
        self, work: Work[Item, Result], items: Sequence[Item], on_progress: OnProgress
    ) -> Iterable[Result]:
        """The results, in the order of the items."""


def in_turn[Item, Result](
    work: Work[Item, Result], items: Sequence[Item], on_progress: OnProgress
) -> Iterator[Result]:
    for done, item in enumerate(items):
        yield work(item, share_of(on_progress, done, len(items)))
        on_progress(done + 1, len(items))
