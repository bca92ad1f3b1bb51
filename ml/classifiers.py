"""Five case classifiers, each of which scores the people it never saw (paper, appendix A.2)."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertModel

from phenotrail.ml.batches import Batch, padded
from phenotrail.ml.checkpoints import Checkpoint
from phenotrail.ml.devices import fastest_type, repeatable
from phenotrail.ml.encoder import Encoder, embed, load_encoder
from phenotrail.ml.folds import split_for
from phenotrail.ml.progress import OnProgress, silent
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.training import Schedule, optimise, read_losses
from phenotrail.ml.training_state import Course


@dataclass(frozen=True)
class EarlyStopping:
    check_every_epochs: float = 0.25
    patience: int = 8
    """Checks without a lower validation loss, after the warm-up, before training ends."""


@dataclass(frozen=True)
class Check:
    step: int
    epoch: float
    training_loss: float
    validation_loss: float
    validation_recall: float
    validation_precision: float


class CaseClassifier(nn.Module):
    """The encoder, and a linear decoder on its [CLS] state."""

    def __init__(self, pretrained: BertModel) -> None:
        super().__init__()
        self.bert = copy.deepcopy(pretrained)
        self.decoder = nn.Linear(pretrained.config.hidden_size, 2)

    def save(self, folder: Path) -> None:
        self.bert.save_pretrained(folder)
        save_file(self.decoder.state_dict(), folder / "decoder.safetensors")

    @classmethod
    def load(cls, folder: Path) -> CaseClassifier:
        model = cls(load_encoder(folder))
        model.decoder.load_state_dict(load_file(folder / "decoder.safetensors"))
        return model

    @torch.no_grad()
    def score(self, ids: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Each sequence's probability of being a case's, and its embedding of length one."""
        states = embed(self.bert, ids)
        probability = self.decoder(states).softmax(dim=1)[:, 1]
        return probability.cpu().numpy(), functional.normalize(states, dim=1).cpu().numpy()


@dataclass(frozen=True)
class FoldResult:
    fold: int
    model: CaseClassifier
    checks: list[Check]
    tested: np.ndarray
    """The sequences of this fold, which the model was neither trained nor validated on."""
    probability: np.ndarray
    embedding: np.ndarray
    """(len(tested), hidden), each of length one."""


def fit_fold(
    pretrained: BertModel,
    sequences: Ragged,
    is_case: np.ndarray,
    folds: np.ndarray,
    schedule: Schedule,
    stopping: EarlyStopping,
    seed: int,
    device: torch.device,
    fold: int,
    on_progress: OnProgress = silent,
    checkpoint: Checkpoint | None = None,
) -> FoldResult:
    ids, labels = padded(sequences, device), torch.from_numpy(is_case.astype(np.int64)).to(device)
    training, validation, tested = split_for(fold, folds)
    # Every fold starts from the same decoder, so the five spaces drift apart no more
    # than their data make them.
    with repeatable(seed, device):
        model = CaseClassifier(pretrained).to(device)
        checks = fine_tune(
            model,
            (ids[training], labels[training]),
            (ids[validation], labels[validation]),
            schedule,
            stopping,
            np.random.default_rng([seed, fold]),
            on_progress,
            checkpoint,
        )
        probability, embedding = model.score(ids[tested])
    return FoldResult(fold, model, checks, tested, probability, embedding)


def fine_tune(
    model: CaseClassifier,
    training: tuple[Tensor, Tensor],
    validation: tuple[Tensor, Tensor],
    schedule: Schedule,
    stopping: EarlyStopping,
    rng: np.random.Generator,
    on_progress: OnProgress = silent,
    checkpoint: Checkpoint | None = None,
) -> list[Check]:
    """Train `model`, and leave it with the weights of its lowest validation loss."""
    sequences, labels = training
    dtype, course = fastest_type(sequences.device), Course()

    def loss_of(indices: Tensor) -> Tensor:
        batch = Batch.for_training(sequences[indices])
        states = Encoder(model.bert, dtype, course.dropout).cls(batch)
        return functional.cross_entropy(model.decoder(states), labels[indices])

    steps, per_epoch = schedule.steps(len(sequences)), schedule.steps_per_epoch(len(sequences))
    interval = max(1, round(stopping.check_every_epochs * per_epoch))
    for step, _ in optimise(model, loss_of, len(sequences), schedule, rng, course, checkpoint):
        on_progress(step, steps)
        if step % interval and step < steps:
            continue
        training_loss = float(np.mean(read_losses(course.losses[len(course.checks) * interval :])))
        course.checks.append([step, step / per_epoch, training_loss, *_score(model, *validation)])
        best, *since = _from_best(_checks(course))
        if best.step == step:
            course.best_weights = copy.deepcopy(model.state_dict())
        misses = sum(check.step > schedule.warmup * steps for check in since)
        course.is_over = misses >= stopping.patience
    model.load_state_dict(course.best_weights)
    return _checks(course)


def _checks(course: Course) -> list[Check]:
    return [Check(int(step), *scores) for step, *scores in course.checks]


def _from_best(checks: list[Check]) -> list[Check]:
    """The first check with the lowest validation loss, and those after it."""
    return checks[min(range(len(checks)), key=lambda i: checks[i].validation_loss) :]


@torch.no_grad()
def _score(model: CaseClassifier, sequences: Tensor, labels: Tensor) -> tuple[float, float, float]:
    """Loss, recall and precision."""
    logits = model.decoder(embed(model.bert, sequences))
    called = logits.argmax(dim=1)
    hits = int((called * labels).sum())
    loss = float(functional.cross_entropy(logits, labels))
    return loss, hits / max(int(labels.sum()), 1), hits / max(int(called.sum()), 1)
