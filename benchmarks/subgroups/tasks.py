"""The public clinical tables, as their tasks.json defines them."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

MOST_ROWS = 20_000


def tasks(folder: Path) -> Iterator[tuple[str, pd.DataFrame, pd.Series, bool]]:
    """Each task's name, inputs and outcome, and whether that is binary."""
    for task in json.loads((folder / "tasks.json").read_text()):
        table = pd.read_csv(
            folder / task["file"],
            sep=task.get("sep", ","),
            na_values=task["na_values"],
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
        if "rows" in task:
            table = table.query(task["rows"])
        if "unique_by" in task:
            table = table.drop_duplicates(task["unique_by"])
        table = table.dropna(subset=task["outcome"])
        y, positive = table[task["outcome"]], task["positive"]
        if is_binary := task["kind"] == "binary":
            y = (y > positive["gt"] if isinstance(positive, dict) else y == positive).astype(int)
        x = table.drop(columns=[task["outcome"], *task["drop"]])
        x = x.astype(dict.fromkeys(task["categorical"], "str"))
        if len(x) > MOST_ROWS:
            x, _, y, _ = train_test_split(x, y, train_size=MOST_ROWS, stratify=y, random_state=0)
        yield task["name"], x, y, is_binary
