"""The version of a workspace's layout, which keeps an older release out of a newer one's work."""

import json
from pathlib import Path

from phenotrail import __version__, disk
from phenotrail.errors import UserError

FORMAT = 1
"""Raise it when an earlier release would misread or damage a workspace, and store a new fixture."""
FORMAT_FILE = "phenotrail-format.json"


def require_known(root: Path) -> int | None:
    """The format of the workspace at `root`, if it states one."""
    path = root / FORMAT_FILE
    try:
        stated = json.loads(path.read_bytes())
        found, release = int(stated["format"]), stated.get("phenotrail", "of a later release")
    except FileNotFoundError, NotADirectoryError:
        return None
    except ValueError, KeyError, TypeError:
        raise UserError(f"{path} is damaged. Restore it, or delete it.") from None
    if found > FORMAT:
        raise UserError(
            f"{root} is in workspace format {found}, from phenotrail {release}. This is "
            f"phenotrail {__version__}, which reads formats up to {FORMAT}. Upgrade it."
        )
    return found


def stamp(root: Path) -> None:
    if require_known(root) != FORMAT:
        with disk.whole(root / FORMAT_FILE) as draft:
            draft.write_text(json.dumps({"format": FORMAT, "phenotrail": __version__}) + "\n")
