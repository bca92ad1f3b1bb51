"""The encoder's peer: stock transformers, set up as a careful user would.

It has SDPA, length-grouped batches, data on the device and a fused optimiser. `fastest` then
chooses its precision, and whether to compile it.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, product
from time import perf_counter

import torch
from timing import note
from torch import Tensor
from transformers import BertModel, get_linear_schedule_with_warmup
from transformers.modeling_outputs import SequenceClassifierOutput

PAD, MASK, FIRST_WORD = 0, 4, 5
_BATCHES_SORTED_TOGETHER = 50  # as transformers' LengthGroupedSampler does
_WIDTH_STEP = 8
_TRIAL_ROUNDS = 3


@dataclass(frozen=True)
class SetUp:
    dtype: torch.dtype
    compile_mode: str | None
    batch_size: int = 64

    def __str__(self) -> str:
        compiled = f"compiled ({self.compile_mode})" if self.compile_mode else "eager"
        return f"{str(self.dtype).removeprefix('torch.')}, {compiled}, batch {self.batch_size}"

    def forward(self, model: torch.nn.Module) -> Callable:
        called = torch.compile(model, mode=self.compile_mode) if self.compile_mode else model

        def run(ids: Tensor, **inputs: Tensor):
            with torch.autocast(ids.device.type, self.dtype, self.dtype != torch.float32):
                return called(input_ids=ids, attention_mask=(ids != PAD).long(), **inputs)

        return run


class Classifier(torch.nn.Module):
    """The paper's: a linear decoder on the [CLS] state, with no pooler."""

    def __init__(self, pretrained: BertModel) -> None:
        super().__init__()
        self.bert, self.decoder = (
            deepcopy(pretrained),
            torch.nn.Linear(pretrained.config.hidden_size, 2),
        )

    def forward(self, labels: Tensor | None = None, **inputs: Tensor) -> SequenceClassifierOutput:
        logits = self.decoder(self.bert(**inputs).last_hidden_state[:, 0])
        loss = None if labels is None else torch.nn.functional.cross_entropy(logits, labels)
        return SequenceClassifierOutput(loss, logits)


def set_ups(device: torch.device, batch_sizes: tuple[int, ...] = (64,)) -> list[SetUp]:
    """Emulated bfloat16 is many times slower than float32, so it is not tried."""
    if device.type == "cuda":
        torch.backends.cuda.matmul.allow_tf32 = True
        eager = [SetUp(torch.float32, None, batch_sizes[-1])]
        kinds = product([torch.bfloat16], [None, "default", "reduce-overhead"], batch_sizes)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        eager = [SetUp(torch.float32, None)] * has_bfloat16
        dtype = torch.bfloat16 if has_bfloat16 else torch.float32
        kinds = product([dtype], [None, "default"], batch_sizes)
    return [*eager, *(SetUp(*kind) for kind in kinds)]


def fastest(
    candidates: list[SetUp], trial: Callable[[SetUp], object]
) -> tuple[SetUp, dict[str, float]]:
    """By the best of a few short trials, so the time to compile does not count."""
    torch._dynamo.config.recompile_limit = 64  # the set-ups share their code
    seconds = {}
    for set_up in candidates:
        times = []
        try:
            for _ in range(_TRIAL_ROUNDS):
                began = perf_counter()
                trial(set_up)
                times.append(perf_counter() - began)
        except torch._dynamo.exc.BackendCompilerFailed as error:  # it needs a C++ compiler
            note(f"{set_up} is left out: {type(error).__name__}")
            continue
        seconds[set_up] = min(times)
        note(f"{set_up}: {min(times):.3f} s, and {times[0]:.1f} s at first")
    return min(seconds, key=seconds.__getitem__), {str(s): t for s, t in seconds.items()}


def masked(ids: Tensor, vocabulary_size: int) -> tuple[Tensor, Tensor]:
    """What DataCollatorForLanguageModeling gives, made on the device."""
    luck = torch.rand(ids.shape, device=ids.device).masked_fill(ids < FIRST_WORD, 1) / 0.15
    strangers = torch.randint_like(ids, FIRST_WORD, vocabulary_size).masked_fill(luck < 0.8, MASK)
    return torch.where(luck < 0.9, strangers, ids), ids.masked_fill(luck >= 1, -100)


def train(
    model: torch.nn.Module,
    set_up: SetUp,
    ids: Tensor,
    labels: Tensor | None,
    steps: int,
    learning_rate: float,
    after_step: Callable[[int], None] = lambda step: None,
) -> None:
    """Without labels, it is masked language modelling."""
    forward, parameters = set_up.forward(model.train()), list(model.parameters())
    groups = [
        {"params": [p for p in parameters if p.ndim > 1]},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, learning_rate, weight_decay=0.01, fused=True)
    rate = get_linear_schedule_with_warmup(optimiser, round(0.25 * steps), steps)
    for step, (rows, width) in enumerate(islice(_grouped(ids, set_up.batch_size), steps), 1):
        batch = ids[rows, :width]
        batch, targets = (
            masked(batch, model.config.vocab_size) if labels is None else (batch, labels[rows])
        )
        optimiser.zero_grad()
        forward(batch, labels=targets).loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimiser.step()
        rate.step()
        after_step(step)


@torch.no_grad()
def in_batches(
    model: torch.nn.Module, set_up: SetUp, ids: Tensor, pick: Callable[[object], Tensor]
) -> Tensor:
    """What `pick` takes from the model's output, for each sequence."""
    forward, lengths = set_up.forward(model.eval()), (ids != PAD).sum(dim=1)
    order = lengths.argsort(descending=True)
    widths = lengths[order[:: set_up.batch_size]].tolist()
    found = [
        pick(forward(ids[rows, :width])).to(torch.float32, copy=True)
        for rows, width in zip(order.split(set_up.batch_size), widths, strict=True)
    ]
    return torch.cat(found)[order.argsort()]


def _grouped(ids: Tensor, size: int) -> Iterator[tuple[Tensor, int]]:
    """Whole batches of like length, in random order. A GPU, or bfloat16, likes few widths."""
    lengths = (ids != PAD).sum(dim=1).cpu()
    step = _WIDTH_STEP if ids.is_cuda or torch.cpu._is_avx512_bf16_supported() else 1
    while True:
        shuffled = torch.randperm(len(ids))[: len(ids) // size * size]
        parts = shuffled.split(size * _BATCHES_SORTED_TOGETHER)
        batches = torch.cat([part[lengths[part].argsort()] for part in parts]).view(-1, size)
        batches = batches[torch.randperm(len(batches))]
        widths = (-(-lengths[batches].amax(dim=1) // step) * step).tolist()
        yield from zip(batches.to(ids.device), widths, strict=True)
