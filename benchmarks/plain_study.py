"""The paper's recipe as a plain script: `python plain_study.py EXTRACT OUT.json STEPS STEPS K`.

It uses pandas, transformers, umap-learn and tslearn, with phenotrail's default settings, and
spreads independent fits over the cores. It reads a benchmark population with type 2 diabetes.
The steps limit pretraining and each classifier. The sweep uses K, so that its work is equal.
"""

import json
import math
import sys
from copy import deepcopy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import simple_icd_10
import stock_bert
import torch
from joblib import Parallel, delayed
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.preprocessing import normalize
from tokenizers import BertWordPieceTokenizer
from transformers import BertConfig, BertForMaskedLM
from tslearn.clustering import TimeSeriesKMeans
from umap import UMAP

WINDOWS, TIME_POINTS = [-10, 0, 10, 20], [-5, 0, 5, 10, 15]
SEEDS, MAX_K, FOLDS, SWEEP_PEOPLE = 20, 10, 5, 500
SWEEP = list(product([15, 30, 50, 100], [0.01, 0.1, 0.5, 1]))
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HAS_BFLOAT16 = DEVICE.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
SET_UP = stock_bert.SetUp(torch.bfloat16 if HAS_BFLOAT16 else torch.float32, None)


def read(extract: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    dates = ["birth_date", "death_date", "observed_from", "observed_to"]
    people = pd.read_csv(extract / "people.csv", parse_dates=dates, index_col="person_id")
    events = pd.read_csv(extract / "events.csv", parse_dates=["date"], dtype={"code": str})
    events = events[events.vocabulary == "icd10"].sort_values(["person_id", "date", "code"])
    opens = events.groupby("person_id").date.diff().dt.days.fillna(7) >= 7
    events["date"] = events.date.where(opens).ffill()
    events = events.drop_duplicates(["person_id", "date", "code"])
    names = {code: simple_icd_10.get_description(code) for code in events.code.unique()}
    return people, events.assign(text=events.code.map(names))


def match(people: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    onset = events[events.code.str.startswith("E11")].groupby("person_id").date.min()
    people = people.assign(
        index_date=onset,
        since=people.observed_from + pd.Timedelta(days=365),
        until=people[["observed_to", "death_date"]].min(axis=1),
    )
    members = []
    for _, group in people.sample(frac=1, random_state=0).groupby(
        ["sex", people.birth_date.dt.year]
    ):
        free = group[group.index_date.isna()]
        cases = group[group.index_date.between(group.since, group.until)]
        for case, date in cases.index_date.items():
            members.append((case, True, date, case))
            for control in free.index[(free.since <= date) & (date <= free.until)][:1]:
                members.append((control, False, date, case))
                free = free.drop(control)
    return pd.DataFrame(members, columns=["person_id", "is_case", "index_date", "match_id"])


def split(records: pd.DataFrame, by: list[str], pieces: dict[str, list[int]]) -> pd.DataFrame:
    """Sequences of whole descriptions, of up to 64 tokens."""
    rows = []
    for key, own in records.groupby(by, observed=True):
        for text, years in zip(own.text, own.years, strict=True):
            if not rows or rows[-1]["key"] != key or len(rows[-1]["ids"] + pieces[text]) > 62:
                rows.append({"key": key, "person_id": key[0], "ids": [], "texts": [], "at": years})
            rows[-1]["ids"] += pieces[text]
            rows[-1]["texts"].append(text)
            rows[-1]["years"] = (rows[-1]["at"] + years) / 2
    return pd.DataFrame(rows)


def as_tensor(sequences: pd.DataFrame) -> torch.Tensor:
    rows = [torch.tensor([2, *ids, 3]) for ids in sequences.ids]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(DEVICE)


def train(model, ids, labels, epochs: int, max_steps: int, rate: float, check=None) -> None:
    per_epoch = math.ceil(len(ids) / SET_UP.batch_size)
    steps = min(epochs * per_epoch, max_steps)

    def after(step: int) -> None:
        if check and (step % max(1, round(per_epoch / 4)) == 0 or step == steps):
            check()

    stock_bert.train(model, SET_UP, ids, labels, steps, rate, after)


def fit_fold(bert, ids, labels, is_test, is_validation, steps) -> tuple[np.ndarray, np.ndarray]:
    model, best = stock_bert.Classifier(bert).to(DEVICE), {}

    def check() -> None:
        logits = stock_bert.in_batches(model, SET_UP, ids[is_validation], lambda out: out.logits)
        loss = torch.nn.functional.cross_entropy(logits, labels[is_validation]).item()
        if loss < best.get("loss", math.inf):
            best.update(loss=loss, weights=deepcopy(model.state_dict()))
        model.train()

    rest = ~is_test & ~is_validation
    train(model, ids[rest], labels[rest], 2, steps, 2e-4, check)
    model.load_state_dict(best["weights"])
    states = stock_bert.in_batches(model.bert, SET_UP, ids[is_test], lambda out: out[0][:, 0])
    return states.cpu().numpy(), model.decoder(states).softmax(1)[:, 1].detach().cpu().numpy()


def mapped(cases: pd.DataFrame, states: np.ndarray, n_neighbors: int, min_dist: float):
    reducer = UMAP(
        n_neighbors, min_dist=min_dist, n_epochs=200, random_state=0, compatibility_layout=True
    )
    places = reducer.fit_transform(states[cases.index])
    return cases.assign(u1=places[:, 0], u2=places[:, 1])


def paths_of(cases: pd.DataFrame) -> np.ndarray:
    people = [own for _, own in cases.sort_values("years").groupby("person_id")]
    axes = [[np.interp(TIME_POINTS, own.years, own[u]) for u in ("u1", "u2")] for own in people]
    return np.array(axes).transpose(0, 2, 1)


def cluster(paths: np.ndarray, k: int) -> TimeSeriesKMeans:
    fits = (TimeSeriesKMeans(k, metric="dtw", random_state=seed).fit for seed in range(SEEDS))
    return min(Parallel(-1)(delayed(fit)(paths) for fit in fits), key=lambda fit: fit.inertia_)


def main(
    extract: Path, out: Path, pretraining_steps: int, classifier_steps: int, sweep_k: int
) -> None:
    torch.manual_seed(0)
    people, events = read(extract)
    members = match(people, events)
    tokenizer = BertWordPieceTokenizer()
    tokenizer.train_from_iterator(events.text, 2025, min_frequency=1, show_progress=False)
    pieces = {t: tokenizer.encode(t, add_special_tokens=False).ids for t in events.text.unique()}

    records = events[~events.code.str.match("E1[0-4]")].merge(members, on="person_id")
    records["years"] = (records.date - records.index_date).dt.days / 365.25
    records["window"] = pd.cut(records.years, WINDOWS, right=False)
    sequences = split(records, ["person_id", "window"], pieces).merge(members, on="person_id")

    config = BertConfig(
        vocab_size=tokenizer.get_vocab_size(),
        max_position_embeddings=64,
        hidden_size=200,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=800,
        attention_probs_dropout_prob=0.0,
    )
    pretrained = BertForMaskedLM(config).to(DEVICE)
    corpus = as_tensor(split(events.assign(years=0), ["person_id"], pieces))
    train(pretrained, corpus, None, 3, pretraining_steps, 1e-3)

    ids, labels = as_tensor(sequences), torch.tensor(sequences.is_case.to_numpy(int)).to(DEVICE)
    folds = pd.factorize(sequences.match_id)[0] % FOLDS
    states, chances = np.empty((len(ids), 200), np.float32), np.empty(len(ids))
    for fold in range(FOLDS):
        is_test, is_validation = folds == fold, folds == (fold - 1) % FOLDS
        found = fit_fold(pretrained.bert, ids, labels, is_test, is_validation, classifier_steps)
        states[is_test], chances[is_test] = normalize(found[0]), found[1]

    cases = mapped(sequences[sequences.is_case], states, 15, 0.1)
    has = pd.get_dummies(cases.texts.explode()).groupby(level=0).max()
    markers = np.hypot(has.corrwith(cases.u1), has.corrwith(cases.u2)).nlargest(15)

    cases = cases[cases.groupby("person_id").years.transform("nunique") >= 3]
    paths = paths_of(cases)
    fits = [cluster(paths, k) for k in range(1, MAX_K + 1)]
    inertias = np.array([fit.inertia_ for fit in fits])
    best = fits[np.argmax(np.linspace(inertias[0], inertias[-1], MAX_K) - inertias)]
    clusters = pd.Series(best.labels_, np.unique(cases.person_id))

    sample = clusters.sample(min(SWEEP_PEOPLE, len(clusters)), random_state=0).sort_index()
    swept = cases[cases.person_id.isin(sample.index)]
    maps = Parallel(-1)(delayed(mapped)(swept, states, *setting) for setting in SWEEP)
    sweep = [cluster(paths_of(each), sweep_k).labels_ for each in maps]
    result = {
        "cases": int(members.is_case.sum()),
        "sequences": len(sequences),
        "clustered": len(clusters),
        "auroc": np.mean(
            [
                roc_auc_score(sequences.is_case[folds == f], chances[folds == f])
                for f in range(FOLDS)
            ]
        ),
        "k": best.n_clusters,
        "markers": list(markers.index),
        "sweep_ari": [adjusted_rand_score(sample, labels) for labels in sweep],
    }
    out.write_text(json.dumps(result))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), *map(int, sys.argv[3:]))
