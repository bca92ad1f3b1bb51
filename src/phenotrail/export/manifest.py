"""What an output checker is told: the rule, and what each file holds."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phenotrail import __version__, disk
from phenotrail.export.rules import Rule

_NOTES = (
    "The files hold aggregates only: no person's id, date or point, and no embedding or model "
    "weight. The report and the figures were made from the tables alone.",
    "An empty cell is withheld or does not apply. A row whose label would name something rare is "
    "left out.",
    "Where a row or column of counts would give away a withheld one, a further cell is withheld. "
    "So is a count that is all, or nearly all, of its group.",
    "A group that differs by a small count from a large one is given that one's size.",
    "Each count is rounded alone, so two breakdowns of a group may add up differently. The "
    "difference is rounding, and is no count.",
    "Please read the columns of text from the records. Each wording belongs to a code or level "
    "that enough people have, but no program can tell whether free text names somebody.",
    "The protection covers one study in one export. Compare it with any other study or earlier "
    "release on the same people.",
)


@dataclass(frozen=True)
class Entry:
    path: Path
    what: str
    rows: int | None = None
    columns: dict[str, str] = field(default_factory=dict)
    drawn_from: list[Path] = field(default_factory=list)


def write(root: Path, rule: Rule, entries: list[Entry]) -> None:
    """Write it twice: for a program, and for a reader."""
    manifest = {
        "phenotrail": __version__,
        "rule": {
            "name": rule.title,
            "min_count": rule.min_count,
            "withheld_under": rule.least,
            "round_to": rule.round_to,
            "description": rule.sentence,
        },
        "notes": _NOTES,
        "files": [_described(root, entry) for entry in entries],
    }
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    (root / "manifest.json").write_text(f"{text}\n", encoding="utf-8")
    (root / "README.txt").write_text("\n".join(_lines(manifest)) + "\n", encoding="utf-8")


def _described(root: Path, entry: Entry) -> dict[str, Any]:
    described = {
        "path": entry.path.relative_to(root).as_posix(),
        "what": entry.what,
        "rows": entry.rows,
        "columns": entry.columns,
        "drawn_from": [path.relative_to(root).as_posix() for path in entry.drawn_from],
        "sha256": disk.file_digest(entry.path),
    }
    return {key: value for key, value in described.items() if value}


def _lines(manifest: dict[str, Any]) -> Iterator[str]:
    yield f"For the output checker, from phenotrail {manifest['phenotrail']}\n"
    yield _wrapped(manifest["rule"]["description"], "") + "\n"
    yield from (_wrapped(note, "- ") for note in manifest["notes"])
    yield "\nmanifest.json repeats this list, with each file's SHA-256."
    for file in manifest["files"]:
        yield f"\n{file['path']}"
        yield _wrapped(file["what"], "    ")
        columns = file.get("columns", {})
        for kind in dict.fromkeys(columns.values()):
            names = ", ".join(name for name, own in columns.items() if own == kind)
            yield _wrapped(f"{kind.capitalize()}: {names}", "    ")
        if "drawn_from" in file:
            yield _wrapped(f"Drawn from: {', '.join(file['drawn_from'])}", "    ")


def _wrapped(text: str, start: str) -> str:
    return textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * len(start))
