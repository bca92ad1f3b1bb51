"""Runs the pipeline on an extract up to its cohort, and keeps the arrays that methods start from."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from phenotrail.orchestration import runner
from phenotrail.orchestration.build import Build
from phenotrail.orchestration.step import Task
from phenotrail.orchestration.steps.histories import READS, leaked_conditions, read_histories
from phenotrail.simulator.truth import TRUTH_FILE
from phenotrail.starting import start_workspace


def prepare(extract: Path, disease: str, out: Path) -> None:
    """Write the fields of `Histories`, and each member's `match_id`, `subtype` and `severity`."""
    with TemporaryDirectory() as folder:
        workspace = start_workspace(Path(folder), extract, diseases=[disease]).workspace
        with Build.open(workspace, lambda *_: None) as build:
            runner.materialise(build, READS)
            task = Task(build, disease)
            members, histories = read_histories(task, leaked_conditions(task))
    truth = pl.read_csv(extract / TRUTH_FILE, infer_schema=False)
    members = members.join(truth, "person_id", "left", maintain_order="left")
    np.savez_compressed(
        out,
        **asdict(histories),
        match_id=members["match_id"].to_numpy(),
        subtype=members["subtype"].fill_null("").to_numpy().astype(str),
        severity=members["severity"].cast(pl.Float64).to_numpy(),
    )
