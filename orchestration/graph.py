"""Which assets are out of date.

An asset's stamp is a hash of its own code, its settings and its parents' stamps. It is current
when it was last built with the stamp that it would get now.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from phenotrail.errors import UserError
from phenotrail.orchestration.ledger import SHARED, Ledger, Part


@dataclass(frozen=True)
class Node:
    parents: tuple[str, ...]
    made_from: Callable[[str], Any]
    """All that the asset depends on for a study, apart from its parents."""
    per_study: bool = False
    """An asset is also per study if any parent is."""
    ignores: Callable[[str], tuple[str, ...]] = lambda study: ()
    """The parents that make no difference to a study."""


class Graph:
    def __init__(self, nodes: dict[str, Node], studies: Sequence[str], ledger: Ledger) -> None:
        self._nodes, self._studies, self._ledger = nodes, studies, ledger
        self._stamps: dict[Part, str] = {}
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

    def stamp(self, part: Part) -> str:
        if part not in self._stamps:
            key, study = part
            parents = [self.stamp(parent) for parent in self._parents(part)]
            self._stamps[part] = hash_of([self._nodes[key].made_from(study), parents])
        return self._stamps[part]

    def is_current(self, part: Part) -> bool:
        return part in self._ledger.stamps and self._ledger.stamps[part] == self.stamp(part)

    def stale_parts(self, key: str, only_study: str | None = None) -> list[Part]:
        return [part for part in self.parts(key, only_study) if not self.is_current(part)]

    def current_parts(self) -> list[Part]:
        return [part for key in self._nodes for part in self.parts(key) if self.is_current(part)]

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

    def mark_built(self, parts: Iterable[Part]) -> None:
        """Record `parts`, except those that rest on something out of date."""
        waiting, built = set(parts), set[Part]()
        while ready := {p for p in waiting - built if built.issuperset(self.stale_parents(p))}:
            built |= ready
        self._ledger.record({part: self.stamp(part) for part in built})

    def _parents(self, part: Part) -> list[Part]:
        key, study = part
        node = self._nodes[key]
        parents = (p for p in node.parents if p not in node.ignores(study))
        return [(p, study if p in self._per_study else SHARED) for p in parents]


def hash_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
