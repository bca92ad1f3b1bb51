"""The paper-sized encoder against stock transformers, on a GPU if there is one."""

import made_up_text
import numpy as np
import stock_bert
import torch
from stock_bert import Classifier, SetUp
from timing import Result, alternate, compared, require
from torch import Tensor
from torch.nn import functional
from transformers import BertForMaskedLM, BertModel

from phenotrail.ml import classifiers, encoder
from phenotrail.ml.batches import distinct, padded
from phenotrail.ml.devices import choose_device, fastest_type, repeatable
from phenotrail.ml.pretraining import pretrain
from phenotrail.ml.training import Schedule

DEVICE = choose_device()
IS_CUDA = DEVICE.type == "cuda"
CONFIG = encoder.encoder_config(made_up_text.VOCABULARY, made_up_text.MAX_TOKENS, 200, 4, 4)
# The rates of the default schedule. Its 1,500 and 5 x 400 steps are cut on a CPU.
PRETRAINING_RATE, FINE_TUNING_RATE = 1e-3, 2e-4
STEPS = (1500, 2000) if IS_CUDA else (150, 200)
TRIAL_STEPS = 300 if IS_CUDA else 12
VALIDATION = 2000
LOSS_TOLERANCE = 0.03
# bfloat16 keeps 8 bits.
STATE_TOLERANCE = {torch.float32: 1e-4, torch.bfloat16: 3e-2}
EXACT = SetUp(torch.float32, None)


def train(seed: int, scale: float) -> Result:
    """Pretraining and then fine-tuning, from the same weights, for the same number of steps."""
    steps = tuple(max(1, round(scale * count)) for count in STEPS)
    sequences, is_case = made_up_text.cohort(VALIDATION + 64 * max(*steps, 50), seed)
    corpus = sequences.take(np.arange(VALIDATION, len(sequences)))
    ids, labels = padded(sequences, DEVICE).long(), torch.tensor(is_case, device=DEVICE).long()
    training, validation = ((ids[s], labels[s]) for s in (np.s_[VALIDATION:], np.s_[:VALIDATION]))

    def ours(steps: tuple[int, ...] = steps) -> tuple[BertForMaskedLM, Classifier]:
        first, second = map(Schedule, (99, 99), steps, (PRETRAINING_RATE, FINE_TUNING_RATE))
        pretrained, _ = pretrain(CONFIG, corpus, first, seed, DEVICE)
        with repeatable(seed, DEVICE):
            model = Classifier(pretrained.bert).to(DEVICE)
            stopping, rng = classifiers.EarlyStopping(99), np.random.default_rng(seed)
            classifiers.fine_tune(model, training, validation, second, stopping, rng)
        return pretrained, model

    def peer(set_up: SetUp, steps: tuple[int, ...]) -> tuple[BertForMaskedLM, Classifier]:
        torch.manual_seed(seed)  # but it need not use deterministic kernels
        pretrained = BertForMaskedLM(CONFIG).to(DEVICE)
        stock_bert.train(pretrained, set_up, training[0], None, steps[0], PRETRAINING_RATE)
        model = Classifier(pretrained.bert).to(DEVICE)
        stock_bert.train(model, set_up, *training, steps[1], FINE_TUNING_RATE)
        return pretrained, model

    def trial(set_up: SetUp) -> None:
        peer(set_up, (TRIAL_STEPS, TRIAL_STEPS))
        _wait()

    def peer_with_check() -> tuple[BertForMaskedLM, Classifier]:
        pretrained, model = peer(best, steps)
        _classifier_loss(model, SetUp(best.dtype, None, 2000 if IS_CUDA else 64), *validation)
        return pretrained, model

    best, trials = stock_bert.fastest(stock_bert.set_ups(DEVICE), trial)
    ours((3, 3))
    seconds, models = alternate({"ours": ours, "peer": peer_with_check}, rounds=2)
    losses = {
        name: {
            "pretraining": _masked_loss(pretrained, validation[0], seed),
            "fine_tuning": _classifier_loss(model, EXACT, *validation),
        }
        for name, (pretrained, model) in models.items()
    }
    require(
        all(losses["ours"][s] <= (1 + LOSS_TOLERANCE) * loss for s, loss in losses["peer"].items()),
        f"validation losses {losses}",
    )
    return _result(seconds, best, trials, steps=sum(steps), validation_loss=losses)


def embed(seed: int, scale: float) -> Result:
    sequences, _ = made_up_text.cohort(round(scale * (130_000 if IS_CUDA else 8000)), seed)
    with repeatable(seed, DEVICE):
        bert = BertModel(CONFIG, add_pooling_layer=False).to(DEVICE).eval()
        for weight in bert.parameters():  # at their first size, all states are nearly alike
            if weight.ndim > 1:
                torch.nn.init.normal_(weight, std=0.08)

    def peer(set_up: SetUp, count: int | None = None) -> np.ndarray:
        ids = padded(sequences, DEVICE)[:count].long()
        states = stock_bert.in_batches(bert, set_up, ids, lambda out: out.last_hidden_state[:, 0])
        return states.cpu().numpy()

    def ours() -> np.ndarray:
        return encoder.embed(bert, padded(sequences, DEVICE)).cpu().numpy()

    candidates = stock_bert.set_ups(DEVICE, (1024, 4096) if IS_CUDA else (32, 128))
    best, trials = stock_bert.fastest(candidates, lambda s: peer(s, None if IS_CUDA else 1500))
    seconds, states = alternate({"ours": ours, "peer": lambda: peer(best)}, rounds=3)
    gaps = np.linalg.norm(states["ours"] - states["peer"], axis=1)
    error = float((gaps / np.linalg.norm(states["peer"], axis=1)).max())
    require(error <= STATE_TOLERANCE[fastest_type(DEVICE)], f"a state is off by {error:.2g}")
    return _result(
        seconds,
        best,
        trials,
        sequences=len(sequences),
        distinct=len(distinct(padded(sequences, DEVICE))[0]),
        largest_error=error,
    )


def _result(seconds: dict[str, float], best: SetUp, trials: dict[str, float], **details) -> Result:
    return compared(
        **seconds,
        device=torch.cuda.get_device_name() if IS_CUDA else f"{torch.get_num_threads()} threads",
        precision=str(fastest_type(DEVICE)).removeprefix("torch."),
        peer_set_up=str(best),
        peer_trial_seconds=trials,
        **details,
    )


@torch.no_grad()
def _masked_loss(model: BertForMaskedLM, ids: Tensor, seed: int) -> float:
    with repeatable(seed, DEVICE):
        corrupted, targets = stock_bert.masked(ids, CONFIG.vocab_size)
    forward = EXACT.forward(model.eval())
    total = sum(
        forward(part, labels=own).loss * (own >= 0).sum()
        for part, own in zip(corrupted.split(250), targets.split(250), strict=True)
    )
    return float(total / (targets >= 0).sum())


def _classifier_loss(model: Classifier, set_up: SetUp, ids: Tensor, labels: Tensor) -> float:
    logits = stock_bert.in_batches(model, set_up, ids, lambda output: output.logits)
    return float(functional.cross_entropy(logits, labels))


def _wait() -> None:
    if IS_CUDA:
        torch.cuda.synchronize()
