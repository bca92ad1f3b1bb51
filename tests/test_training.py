import copy

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoModel, BertModel

from phenotrail.ml import classifiers, condition_encoder, encoder, pretraining
from phenotrail.ml.batches import Batch, padded
from phenotrail.ml.classifiers import EarlyStopping, fit_fold
from phenotrail.ml.contexts import contexts
from phenotrail.ml.folds import FOLDS, assign_folds, split_for
from phenotrail.ml.linear_heads import head_probability, linear_heads
from phenotrail.ml.pretraining import IGNORED, mask_tokens, pretrain
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, MASK, PAD, SEP
from phenotrail.ml.training import Schedule, optimise

CONFIG = encoder.encoder_config(40, max_tokens=16, hidden_size=32, layers=2, heads=4)
no_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=no_gpu)])
def device(request):
    return torch.device(request.param)


@pytest.fixture
def bert():
    torch.manual_seed(0)
    return BertModel(CONFIG, add_pooling_layer=False)


def random_lists(count, seed=0):
    rng = np.random.default_rng(seed)
    return [[CLS, *rng.integers(10, 40, rng.integers(1, 14)), SEP] for _ in range(count)]


def random_ids(count, device):
    return padded(Ragged.from_lists(random_lists(count)), device)


def sharpened(bert, device):
    for weight in bert.parameters():  # at their first size, attention is nearly uniform
        torch.nn.init.normal_(weight, std=0.3)
    return bert.to(device).eval()


def stock_states(bert, ids):
    return bert(ids.long(), attention_mask=ids != PAD).last_hidden_state


@pytest.mark.parametrize("layout", [Batch.plain, Batch.for_training])
@pytest.mark.parametrize("output", ["cls", "states", "some states"])
def test_outputs_and_gradients_are_stock_berts(bert, device, layout, output):
    bert, ids = sharpened(bert, device), random_ids(70, device)
    batch, ours, stock = layout(ids), encoder.Encoder(bert, torch.float32), stock_states(bert, ids)
    cells = (ids != PAD).flatten().nonzero()[::3, 0]
    if output == "cls":
        found, expected = ours.cls(batch), stock[:, 0]
    elif output == "states":
        found, expected = batch.by_sequence(ours.states(batch))[ids != PAD], stock[ids != PAD]
    else:
        found, expected = ours.states(batch, batch.slots_of(cells)), stock.flatten(0, 1)[cells]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    direction, weights = torch.randn_like(found), list(bert.parameters())
    gradients = [torch.autograd.grad(each, weights, direction) for each in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 0.05)])
def test_a_checkpoint_gives_our_embeddings_in_transformers(
    bert, device, dtype, error, tmp_path, monkeypatch
):
    monkeypatch.setattr(encoder, "fastest_type", lambda device: dtype)
    bert, ids = sharpened(bert, device), random_ids(700, device)
    bert.save_pretrained(tmp_path)
    loaded = AutoModel.from_pretrained(tmp_path).to(device)
    expected = stock_states(loaded, ids)[:, 0]
    torch.testing.assert_close(encoder.embed(bert, ids), expected, atol=error, rtol=0)


def test_dropout_drops_a_tenth_and_differs_each_time(device):
    dropout, ones = encoder.Dropout(), torch.ones(200, 100, device=device)
    first, second = dropout(ones), dropout(ones, plus=ones) - 1
    for found in (first, second):
        assert (found == 0).float().mean().item() == pytest.approx(0.1, abs=0.02)
        assert found.mean().item() == pytest.approx(1, abs=0.02)
    assert not torch.equal(first == 0, second == 0)


def test_masking_has_berts_proportions(device):
    torch.manual_seed(0)
    ids = random_ids(3000, device)
    masked, cells, targets = mask_tokens(ids, 40)
    chosen, targets = cells[targets != IGNORED], targets[targets != IGNORED]
    assert len(chosen) / (ids >= 10).sum().item() == pytest.approx(0.15, abs=0.001)
    assert (masked.flatten()[chosen] == MASK).float().mean().item() == pytest.approx(0.8, abs=0.03)
    assert targets.min() >= 10
    assert torch.equal(masked.flatten().scatter(0, chosen, targets.to(ids)), ids.flatten())


def test_steps_are_those_of_a_plain_loop(device):
    """On a GPU, the recorded step must see each new batch and rate."""
    torch.manual_seed(0)
    x, schedule = torch.randn(40, 3, device=device), Schedule(3, 0, 0.1, batch_size=8)
    model = torch.nn.Linear(3, 1, bias=False).to(device)
    plain, seen = copy.deepcopy(model), torch.zeros(8, dtype=torch.int64, device=device)
    optimiser, batches = torch.optim.AdamW(plain.parameters()), []

    def loss_of(indices):
        return (model(x[seen.copy_(indices)]) - 1).square().mean()

    for step, loss in optimise(model, loss_of, 40, schedule, np.random.default_rng(0)):
        batches += seen.tolist()
        optimiser.param_groups[0]["lr"] = schedule.rate_at(step, 15)
        optimiser.zero_grad()
        expected = (plain(x[seen]) - 1).square().mean()
        expected.backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        optimiser.step()
        torch.testing.assert_close(
            (loss, model.weight), (expected, plain.weight), atol=1e-4, rtol=0
        )
    assert np.bincount(batches).tolist() == [3] * 40


class Operations(TorchDispatchMode):
    """What a CUDA graph would record: each operation, with its shapes and its constants."""

    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        assert operation not in (torch.ops.aten.lift_fresh.default, torch.ops.aten.nonzero.default)
        assert torch.Tag.data_dependent_output not in operation.tags
        given = tree_leaves((arguments, options))
        self.seen.append((operation, [getattr(value, "shape", value) for value in given]))
        return operation(*arguments, **options or {})


@pytest.mark.parametrize("module", [pretraining, classifiers, condition_encoder])
def test_a_gpus_step_is_the_same_for_every_batch(module, bert, monkeypatch):
    """On a CPU that takes the GPU's branches, as only such a step can be replayed."""
    cpu, recorded = torch.device("cpu"), []
    lists = [[CLS, *[10] * (1 + n // 8), SEP] for n in range(40)]
    sequences = Ragged.from_lists(lists)

    def record(model, loss_of, *rest):
        for batch in torch.arange(16).split(8):
            with monkeypatch.context() as patch, Operations() as operations:
                patch.setattr(torch.Tensor, "is_cuda", True)
                torch.autograd.grad(loss_of(batch), list(model.parameters()))
            recorded.append(operations.seen)
        return optimise(model, loss_of, *rest)

    monkeypatch.setattr(module, "optimise", record)
    schedule, labels = Schedule(1, 1, 1e-3), np.arange(40) % 2 == 0
    if module is pretraining:
        pretrain(CONFIG, sequences, schedule, 0, cpu)
    elif module is classifiers:
        out_of_fold(bert, lists, labels, schedule, EarlyStopping(), cpu)
    else:
        company = np.ones((40, 3), np.float32)
        condition_encoder.train_on_contexts(CONFIG, sequences, company, labels + 1, 1, 1e-3, 0, cpu)
    assert len(recorded[0]) > 100
    assert recorded[0] == recorded[1]


def test_a_diverging_run_is_stopped(device):
    corpus = Ragged.from_lists(random_lists(64))
    with pytest.raises(FloatingPointError, match="learning_rate"):
        pretrain(CONFIG, corpus, Schedule(5, 0, 1e30), 0, device)


def test_pretraining_learns_from_context_and_repeats(device):
    corpus = Ragged.from_lists([[CLS, *[10 + n % 20] * 8, SEP] for n in range(640)])
    runs = [pretrain(CONFIG, corpus, Schedule(15, 0, 1e-2), 3, device)[1] for _ in range(2)]
    assert runs[0] == runs[1]
    assert np.mean(runs[0][-10:]) < 0.5 * np.log(20)


def test_the_rate_rises_for_a_quarter_and_then_falls():
    schedule = Schedule(epochs=10, max_steps=0, learning_rate=1)
    rates = [schedule.rate_at(step, 100) for step in range(1, 101)]
    assert schedule.steps(640) == 100
    assert (rates[0], rates[24], np.argmax(rates)) == (0.04, 1, 24)
    assert 0 < rates[-1] < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_folds_keep_groups_whole_and_split_60_20_20(seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(100), rng.integers(1, 6, 100))
    folds = assign_folds(group, rng.random(len(group)) < 0.5, seed)
    tested = []
    for fold in range(5):
        parts = [set(group[part]) for part in split_for(fold, folds)]
        assert [len(part) for part in parts] == [60, 20, 20]
        assert len(set.union(*parts)) == 100
        tested += parts[2]
    assert sorted(tested) == list(range(100))


def test_a_linear_head_never_sees_the_labels_that_it_is_tested_on():
    embeddings, folds = np.random.default_rng(0).normal(size=(100, 3)), np.arange(100) % FOLDS
    is_case, is_flipped = embeddings[:, 0] > 0, folds == 2
    before, after = (
        head_probability(linear_heads(embeddings, labels, folds), embeddings, folds)
        for labels in (is_case, is_case ^ is_flipped)
    )
    assert np.array_equal(before == after, is_flipped)


def out_of_fold(bert, lists, is_case, schedule, stopping, device):
    folds = assign_folds(np.arange(len(lists)), is_case, 0)
    sequences = Ragged.from_lists(lists)
    given = (bert, sequences, is_case, folds, schedule, stopping, 0, device)
    results = [fit_fold(*given, fold) for fold in range(FOLDS)]
    labels = np.concatenate([is_case[result.tested] for result in results])
    return results, roc_auc_score(labels, np.concatenate([r.probability for r in results]))


def test_classifiers_find_a_planted_token(bert, device):
    is_case = np.arange(640) % 2 == 0
    lists = [
        [CLS, 5 + case, *ids[1:]] for case, ids in zip(is_case, random_lists(640), strict=True)
    ]
    results, auroc = out_of_fold(
        bert, lists, is_case, Schedule(6, 0, 3e-3, 32), EarlyStopping(), device
    )
    assert auroc > 0.98
    assert [check.epoch for check in results[0].checks[:4]] == [0.25, 0.5, 0.75, 1]
    assert np.linalg.norm(results[0].embedding, axis=1) == pytest.approx(1, abs=1e-5)


def test_noise_is_not_learnt_and_training_stops_early(bert, device):
    is_case = np.random.default_rng(1).random(320) < 0.5
    schedule = Schedule(60, 0, 3e-3, 48, warmup=0.1)
    results, auroc = out_of_fold(
        bert, random_lists(320), is_case, schedule, EarlyStopping(), device
    )
    assert auroc < 0.62
    for result in results:
        assert result.checks[-1].epoch < 30
        assert result.checks[-1].validation_loss > min(c.validation_loss for c in result.checks)


def test_the_condition_encoder_puts_conditions_that_keep_company_together(device):
    rng = np.random.default_rng(0)
    # Two groups of six conditions. Each has a word of its own, and no person mixes the groups.
    descriptions = Ragged.from_lists([[CLS, 10 + condition, SEP] for condition in range(12)])
    person = np.repeat(np.arange(400), 3)
    condition = person % 2 * 6 + rng.integers(0, 6, len(person))
    company = contexts(person, np.zeros_like(person), condition, descriptions)

    def embeddings():
        bert, _ = condition_encoder.train_on_contexts(
            CONFIG, descriptions, *company, 60, 3e-3, 0, device
        )
        return condition_encoder.embed_descriptions(bert, descriptions)

    found = embeddings()
    alike, same_group = np.corrcoef(found), np.arange(12)[:, None] // 6 == np.arange(12) // 6
    assert alike[same_group].min() > alike[~same_group].max() + 0.3
    assert np.array_equal(found, embeddings())
