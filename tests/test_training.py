import contextlib

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from transformers import BertModel

from phenotrail.ml import condition_encoder, encoder
from phenotrail.ml.classifiers import EarlyStopping, cross_validate
from phenotrail.ml.folds import assign_folds, split_for
from phenotrail.ml.pretraining import mask_tokens, pretrain
from phenotrail.ml.ragged import Ragged
from phenotrail.ml.tokenizer import CLS, MASK, SEP
from phenotrail.ml.training import Schedule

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


def test_the_packed_forward_pass_is_stock_berts(bert, device, monkeypatch):
    monkeypatch.setattr(encoder, "mixed_precision", lambda device: contextlib.nullcontext())
    for weight in bert.parameters():  # at their first size, attention is nearly uniform
        torch.nn.init.normal_(weight, std=0.3)
    bert, lists = bert.to(device).eval(), random_lists(70)
    with torch.no_grad():
        stock = torch.cat([bert(torch.tensor([ids], device=device))[0][:, 0] for ids in lists])
    torch.testing.assert_close(
        encoder.embed(bert, Ragged.from_lists(lists)), stock, atol=1e-4, rtol=0
    )


def test_masking_has_berts_proportions():
    sequences = Ragged.from_lists(random_lists(3000))
    masked, chosen = mask_tokens(sequences, 40, np.random.default_rng(0))
    assert len(chosen) / (len(sequences.values) - 2 * 3000) == pytest.approx(0.15, abs=0.001)
    assert np.mean(masked.values[chosen] == MASK) == pytest.approx(0.8, abs=0.03)
    assert sequences.values[chosen].min() >= 10
    assert np.array_equal(np.delete(masked.values, chosen), np.delete(sequences.values, chosen))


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


def out_of_fold(bert, lists, is_case, schedule, stopping, device):
    folds = assign_folds(np.arange(len(lists)), is_case, 0)
    sequences = Ragged.from_lists(lists)
    results = list(cross_validate(bert, sequences, is_case, folds, schedule, stopping, 0, device))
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
    company = condition_encoder.contexts(person, np.zeros_like(person), condition, descriptions)

    def embeddings():
        bert, _ = condition_encoder.train_on_contexts(
            CONFIG, descriptions, *company, 60, 3e-3, 0, device
        )
        return condition_encoder.embed_descriptions(bert, descriptions)

    found = embeddings()
    alike, same_group = np.corrcoef(found), np.arange(12)[:, None] // 6 == np.arange(12) // 6
    assert alike[same_group].min() > alike[~same_group].max() + 0.3
    assert np.array_equal(found, embeddings())
