"""The paper's encoder and classifiers at its own learning rate, on a prepared cohort.

This takes hours on a CPU, so it imports only what a bare GPU machine has.
"""

import sys
import time
from pathlib import Path

import numpy as np

from phenotrail.ml.classifiers import EarlyStopping, fit_fold
from phenotrail.ml.devices import choose_device
from phenotrail.ml.encoder import encoder_config
from phenotrail.ml.folds import FOLDS, assign_folds
from phenotrail.ml.pretraining import pretrain
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.training import Schedule

# As `schedule = "paper"` has them.
PRETRAINING = Schedule(epochs=30, max_steps=0, learning_rate=1e-4)
FINE_TUNING = Schedule(epochs=30, max_steps=0, learning_rate=1e-5)


def embed(cohort: Path) -> None:
    """Write each case sequence's embedding and fold beside the cohort."""
    data, device, start = np.load(cohort), choose_device(), time.perf_counter()
    corpus, sequences = (
        Ragged(data[f"{name}_tokens"], data[f"{name}_offsets"]) for name in ("corpus", "sequence")
    )
    config = encoder_config(int(data["vocabulary_size"]), 64, hidden_size=200, layers=4, heads=4)
    pretrained, _ = pretrain(config, corpus, PRETRAINING, 0, device)
    pretrained.bert.pooler = None
    print(f"{cohort.stem}: pretrained in {time.perf_counter() - start:.0f} s", flush=True)

    is_case = data["is_case"][data["sequence_person"]]
    folds = assign_folds(data["match_id"][data["sequence_person"]], is_case, 0)
    embedding = np.empty((len(sequences), config.hidden_size), np.float32)
    given = (pretrained.bert, sequences, is_case, folds, FINE_TUNING, EarlyStopping(), 0, device)
    for fold in range(FOLDS):
        result = fit_fold(*given, fold)
        embedding[result.tested] = result.embedding
        print(
            f"{cohort.stem}: fold {result.fold} at {time.perf_counter() - start:.0f} s", flush=True
        )
    np.savez_compressed(
        cohort.with_suffix(".paper.npz"),
        embedding=embedding[is_case].astype(np.float16),
        fold=folds[is_case],
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        embed(Path(argument))
