"""The names that the settings give to clusters and themes.

Steps list these as `data`, not as `uses`, so that a new name never outdates a fit.
"""

from collections import Counter
from collections.abc import Iterable

from phenotrail import code_lists
from phenotrail.errors import UserError
from phenotrail.orchestration.step import Task


def cluster_names(task: Task, found: dict[int, str]) -> list[str]:
    """The names of the clusters in `found`, in its order."""
    given = task.study.cluster_names
    # Under too_few there are none, and the verdict should still be published.
    if found and (unknown := given.keys() - found.keys()):
        known = ", ".join(map(str, found))
        raise _refusal(task, "cluster", f"there is no cluster {min(unknown)}. It has: {known}")
    names = [given.get(cluster, name) for cluster, name in found.items()]
    _require_distinct(task, "cluster", names, given.values())
    return names


def theme_choices(task: Task) -> object:
    return [task.study.theme_names, _listed_themes(task)] if task.study.theme_names else None


def theme_names(task: Task, found: dict[int, str]) -> dict[int, str]:
    """The names of the automatic themes. It also checks those given to a list's themes."""
    given, listed = task.study.theme_names, _listed_themes(task)
    known = [*listed, *found.values()]
    if known and (unknown := given.keys() - set(known)):
        in_use = ", ".join(f"'{theme}'" for theme in listed or found.values())
        raise _refusal(task, "theme", f"there is no theme '{min(unknown)}'. It has: {in_use}")
    for themes in (listed, found.values()):
        _require_distinct(task, "theme", [given.get(t, t) for t in themes], given.values())
    return {number: given.get(theme, theme) for number, theme in found.items()}


def _listed_themes(task: Task) -> list[str]:
    codes = code_lists.theme_codes(task.build.workspace.resolve, task.study)
    return sorted({theme for theme, *_ in codes})


def _require_distinct(task: Task, kind: str, names: list[str], given: Iterable[str]) -> None:
    uses = Counter(names)
    if taken := [name for name in given if uses[name] > 1]:
        raise _refusal(task, kind, f"another {kind} is already called '{taken[0]}'")


def _refusal(task: Task, kind: str, why: str) -> UserError:
    return UserError(f"Setting '{kind}_names' of study {task.study_name}: {why}.")
