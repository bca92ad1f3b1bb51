"""Runs the pipeline on an extract up to its cohort, and keeps the arrays that methods read."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import load_tokenizer
from phenotrail.orchestration import runner
from phenotrail.orchestration.build import Build
from phenotrail.orchestration.step import Task
from phenotrail.orchestration.steps.encoders import condition_embeddings, pretraining_corpus
from phenotrail.orchestration.steps.histories import READS, leaked_conditions, read_histories
from phenotrail.simulator.truth import TRUTH_FILE
from phenotrail.starting import start_workspace


def prepare(extract: Path, disease: str, out: Path) -> None:
    """Write the fields of `Histories`, and each member's `match_id`, `subtype` and `severity`."""
    with TemporaryDirectory() as folder:
        workspace = start_workspace(Path(folder), extract, diseases=[disease]).workspace
        with Build.open(workspace, lambda *_: None) as build:
            runner.materialise(build, [*READS, "cohort.sequences", "fitted.condition_embeddings"])
            task = Task(build, disease)
            members, histories = read_histories(task, leaked_conditions(task))
            text, embeddings = _paper_inputs(task, members), condition_embeddings(task)
    truth = pl.read_csv(extract / TRUTH_FILE, infer_schema=False)
    members = members.join(truth, "person_id", "left", maintain_order="left")
    np.savez_compressed(
        out,
        **asdict(histories),
        **text,
        embeddings=embeddings,
        match_id=members["match_id"].to_numpy(),
        subtype=members["subtype"].fill_null("").to_numpy().astype(str),
        severity=members["severity"].cast(pl.Float64).to_numpy(),
    )


def _paper_inputs(task: Task, members: pl.DataFrame) -> dict[str, np.ndarray]:
    rows = task.read("from cohort.sequences order by sequence_id").join(
        members.with_row_index("person"), "person_id", maintain_order="left"
    )
    sequences = Ragged.from_arrow(rows["token_ids"].rechunk().to_arrow())
    corpus = pretraining_corpus(task)
    return {
        "vocabulary_size": load_tokenizer(task.model_folder("models.tokenizer")).get_vocab_size(),
        "sequence_person": rows["person"].to_numpy(),
        "sequence_years": rows["years_from_index"].to_numpy(),
        "sequence_tokens": sequences.values,
        "sequence_offsets": sequences.offsets,
        "corpus_tokens": corpus.values,
        "corpus_offsets": corpus.offsets,
    }
