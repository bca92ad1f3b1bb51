"""Which assets are out of date.

An asset's stamp is a hash of its own code, settings and data, and its parents' stamps. It is
current when it was last built with the stamp that it would get now.

A fitted asset outlives new data and new code. It keeps its stamp while its basis holds: the
settings upstream of it, and the stamps of the fitted assets there.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from phenotrail.errors import UserError
from phenotrail.orchestration.ledger import BASIS, SHARED, Ledger, Part


@dataclass(frozen=True)
class Node:
    parents: tuple[str, ...]
    settings: Callable[[str], Any] = lambda study: None
    """The choices that the asset depends on for a study."""
    contents: Callable[[str], Any] = lambda study: None
    """Its code, and the data that it reads from outside."""
    is_fitted: bool = False
    per_study: bool = False
    """An asset is also per study if any parent is."""
    ignores: Callable[[str], tuple[str, ...]] = lambda study: ()
    """The parents that make no difference to a study."""


class Graph:
    def __init__(
        self, nodes: dict[str, Node], studies: Sequence[str], ledger: Ledger, keeps_fits: bool
    ) -> None:
        self._keeps_fits = keeps_fits
        self._nodes, self._studies, self._ledger = nodes, studies, ledger
        self._stamps: dict[Part, str] = {}
        self._bases: dict[Part, str] = {}
        self._per_study = {
            key for key in nodes if any(nodes[a].per_study for a in self.with_ancestors([key]))
        }

    def with_ancestors(self, keys: Iterable[str]) -> set[str]:
        found, waiting = set(), list(keys)
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                waiting += self._nodes[key].parents
        return found

    def with_descendants(self, key: str) -> set[str]:
        return {other for other in self._nodes if key in self.with_ancestors([other])}

    def parts(self, key: str, only_study: str | None = None) -> list[Part]:
        if key not in self._per_study:
            return [(key, SHARED)]
        return [(key, study) for study in self._studies if only_study in (None, study)]

    def is_fitted(self, key: str) -> bool:
        return self._nodes[key].is_fitted

    def stamp(self, part: Part) -> str:
        if part not in self._stamps:
            node, study, recorded = self._nodes[part[0]], part[1], self._ledger.stamps
            if (
                self._keeps_fits
                and part in recorded
                and recorded.get(basis_of(part)) == self.basis(part)
            ):
                self._stamps[part] = recorded[part]
            else:
                parents = [self.stamp(parent) for parent in self._parents(part)]
                self._stamps[part] = hash_of([node.settings(study), node.contents(study), parents])
        return self._stamps[part]

    def basis(self, part: Part) -> str:
        if part not in self._bases:
            parents = [
                self.stamp(parent) if self.is_fitted(parent[0]) else self.basis(parent)
                for parent in self._parents(part)
            ]
            self._bases[part] = hash_of([self._nodes[part[0]].settings(part[1]), parents])
        return self._bases[part]

    def is_current(self, part: Part) -> bool:
        return part in self._ledger.stamps and self._ledger.stamps[part] == self.stamp(part)

    def stale_parts(self, key: str, only_study: str | None = None) -> list[Part]:
        return [part for part in self.parts(key, only_study) if not self.is_current(part)]

    def current_parts(self) -> list[Part]:
        """A fit's tables count only beside what they describe. Its models always do."""

        @cache
        def is_whole(part: Part) -> bool:
            return self.is_current(part) and all(map(is_whole, self._parents(part)))

        parts = (part for key in self._nodes for part in self.parts(key))
        return [
            p for p in parts if (self.is_current(p) if p[0].startswith("models.") else is_whole(p))
        ]

    def stale_parents(self, part: Part) -> list[Part]:
        return [parent for parent in self._parents(part) if not self.is_current(parent)]

    def require_parents(self, parts: Sequence[Part]) -> None:
        """Refuse to build `parts` together on top of anything out of date."""
        for part in parts:
            for parent in self.stale_parents(part):
                if parent not in parts:
                    raise UserError(
                        f"{part[0]} needs {parent[0]}, which is out of date. Materialise that too."
                    )

    def mark_built(self, parts: Iterable[Part], to_keep: bool = False) -> None:
        """Record `parts`, except those that rest on something out of date.

        With `to_keep`, they are a fit that new data will not replace.
        """
        waiting, built = set(parts), set[Part]()
        while ready := {p for p in waiting - built if built.issuperset(self.stale_parents(p))}:
            built |= ready
        stamps = {part: self.stamp(part) for part in built}
        if to_keep:
            stamps |= {basis_of(part): self.basis(part) for part in built}
        else:
            self._ledger.forget(map(basis_of, built))
        self._ledger.record(stamps)

    def _parents(self, part: Part) -> list[Part]:
        key, study = part
        node = self._nodes[key]
        parents = (p for p in node.parents if p not in node.ignores(study))
        return [(p, study if p in self._per_study else SHARED) for p in parents]


def basis_of(part: Part) -> Part:
    """Where the ledger notes a kept fit's basis."""
    return f"{BASIS} {part[0]}", part[1]


def hash_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
