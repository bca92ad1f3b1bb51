"""A methods paragraph and diagrams, written from the run's own settings."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePath

from phenotrail import __version__
from phenotrail.report import charts, palette
from phenotrail.report.blocks import Section, Widget, present
from phenotrail.report.figure import Figure
from phenotrail.report.results import Results, Row
from phenotrail.report.sections import prognosis
from phenotrail.report.wording import counted, listed, plain, span, years

_CREDITS = (
    "The trajectory method derives from 'Interpreting deep embeddings for disease progression "
    "clustering', and the outcome subgroups from 'Predicting clinical outcomes with patient "
    "stratification via deep mixture neural networks'. The recipe 'paper' follows each, and the "
    "default departs from it."
)
_DISEASES = {
    "t2d": "type 2 diabetes",
    "heart_failure": "heart failure",
    "ckd": "chronic kidney disease",
    "copd": "chronic obstructive pulmonary disease",
}
_KINDS = {"diagnosis": "diagnoses", "other": "other records"}


def of_study(results: Results) -> Section:
    settings, rules = results.run["settings"], results.rules
    if not rules:
        return Section("methods", "Methods", [])
    paragraphs = [" ".join(_cohort(settings, rules))]
    was_fitted = not results.is_too_few
    if was_fitted:
        steps = (_paper_steps if rules["recipe"] == "paper" else _default_steps)(settings, rules)
        paragraphs += [" ".join([*steps, *_checks(results)]), " ".join(_outcomes(results))]
    version = results.run["versions"].get("phenotrail", __version__)
    closing = f"Analyses used phenotrail {version}, with the random seed {settings['seed']}."
    paragraphs += [" ".join([*_subgroups(results), closing])]
    stated = json.dumps(settings | {"versions": results.run["versions"]}, indent=2)
    blocks = present(
        Widget("methods", {"paragraphs": [*filter(None, paragraphs)], "settings": stated}),
        f"{_CREDITS} The built-in code lists and themes are model-labelled, and have had no "
        "clinical review.",
        _design(results),
        _pipeline(results) if was_fitted else None,
        _network(results),
    )
    return Section("methods", "Methods", blocks)


def of_table(results: Results) -> Section:
    if not (sentences := list(_subgroups(results))):
        return Section("methods", "Methods", [])
    paragraph = " ".join([*sentences, f"Analyses used phenotrail {__version__}."])
    text = Widget("methods", {"paragraphs": [paragraph], "settings": None})
    return Section("methods", "Methods", present(text, _network(results)))


def _lists(names: list[str]) -> str:
    return listed(_DISEASES.get(name) or f"the list {PurePath(name).stem}" for name in names)


def _cohort(settings: Row, rules: Row) -> Iterator[str]:
    yield (
        f"Cases were people with a dated code for {_lists(rules['disease'])}, the first of which "
        "set the index date."
    )
    needs_both = rules["require_gp_and_hospital"]
    if needs_both or (needs_both is None and settings["source"]["format"] == "ukb"):
        yield "Only people with both GP and hospital records were eligible."
    if prior := rules["prior_observation_years"]:
        yield (
            f"Cases had to be under observation on that date and, where the start of observation "
            f"was known, for {span(prior)} before it."
        )
    limits = {
        "min_age": "an age of at least {}",
        "max_age": "an age of at most {}",
        "index_from": "an index date from {}",
        "index_to": "an index date up to {}",
    }
    if met := [text.format(rules[key]) for key, text in limits.items() if rules.get(key)]:
        yield f"They needed {listed(met)}."
    for key, when in (("exclude_before", "before the index date"), ("exclude_ever", "at any time")):
        if rules.get(key):
            yield f"People with a code for {_lists(rules[key])} {when} were excluded."
    on = listed(map(plain, rules["match_on"]))
    yield (
        f"Each case was matched without replacement{f' on {on}' * bool(on)} to up to "
        f"{counted(rules['controls_per_case'], 'control')}, who never had the disease and took the "
        f"case's index date. Records under {settings['visits']['gap_days']} days apart were merged "
        f"into visits of at most {settings['visits']['max_days']} days."
    )


def _text(settings: Row, rules: Row) -> str:
    kinds = listed(_KINDS.get(kind, f"{kind}s") for kind in settings["text"]["kinds"])
    hidden = "the disease's own codes"
    if not rules["cluster_on_complications"]:
        hidden += " or those that give it away"
    return (
        f"Histories were cut into snapshots at {listed(map(years, rules['windows']))} years from "
        f"the index date, and represented by the descriptions of their {kinds}, without {hidden}."
    )


def _encoder(settings: Row) -> str:
    size = settings["encoder"]
    return (
        f"A BERT encoder ({counted(size['layers'], 'layer')}, {counted(size['heads'], 'head')}, "
        f"{size['hidden_size']} dimensions)"
    )


def _umap(rules: Row) -> str:
    return f"UMAP ({rules['n_neighbors']} neighbours, minimum distance {rules['min_dist']:g})"


def _gap_test(rules: Row) -> str:
    return (
        f"Up to {rules['max_k']} classes were tried, and neighbouring classes were merged unless "
        f"they overlapped less than in {rules['nulls']} cohorts simulated from a continuum."
    )


def _default_steps(settings: Row, rules: Row) -> Iterator[str]:
    yield _text(settings, rules)
    yield (
        f"{_encoder(settings)} was trained for {settings['context']['steps']:,} steps, without the "
        "case label, to predict the conditions of the same and the next five years. A fifth of "
        "the people were held out from the encoder and the clustering."
    )
    yield (
        "Embeddings were projected on the directions in which cases varied more than controls, "
        f"and drawn with {_umap(rules)}."
    )
    yield (
        "Conditions in excess among cases were grouped into themes. Their counts over time were "
        "modelled as a negative binomial mixture, started from k-means under dynamic time warping, "
        "with a severity for each case and the observed years as exposure."
    )
    yield _gap_test(rules)


def _paper_steps(settings: Row, rules: Row) -> Iterator[str]:
    def schedule(training: Row) -> str:
        limit = f" or {training['max_steps']:,} steps" * bool(training["max_steps"])
        return (
            f"up to {training['epochs']:g} epochs{limit}, at a learning rate of "
            f"{training['learning_rate']:g}"
        )

    yield _text(settings, rules)
    yield (
        f"{_encoder(settings)} was pretrained by masked language modelling on sequences of up to "
        f"{settings['text']['max_tokens']} tokens ({schedule(settings['pretraining'])}), and "
        f"fine-tuned in five folds to tell cases from controls ({schedule(rules['classifier'])})."
    )
    yield (
        f"Out-of-fold embeddings were reduced to two dimensions with {_umap(rules)}. Cases with at "
        f"least {counted(rules['min_snapshots'] or 3, 'sequence')} were interpolated to years "
        f"{listed(map(years, rules['time_points']))}, and clustered by k-means under "
        f"{'soft ' * (rules['metric'] == 'softdtw')}dynamic time warping, with "
        f"{counted(rules['cluster_seeds'], 'start')}"
        f"{' and the number of clusters at the elbow' * (not rules['k'])}."
    )
    yield "They counted as subtypes only if they agreed with those of a mixture model of counts."
    yield _gap_test(rules)


def _checks(results: Results) -> Iterator[str]:
    if k := results.rules["k"]:
        yield f"The number of clusters reported was set to {k}, whatever those tests found."
    if refits := results.table("results.stability", "cluster").first("bootstraps"):
        yield (
            f"Stability was each cluster's mean Jaccard index over {refits} bootstrap refits. "
            "Clusters were compared with fold, provider, sex, age, calendar year, record length "
            "and follow-up."
        )
    if results.drift:
        yield "The models were fitted to an earlier extract, and applied unchanged to this one."


def _outcomes(results: Results) -> Iterator[str]:
    if not (outcomes := prognosis.survival(results).distinct("outcome")):
        return
    yield (
        f"For prognosis, cases were assigned from their records up to {prognosis.landmark(results)}"
        f", and followed from then for {listed(map(plain, outcomes))}. Cumulative incidence was "
        "estimated by the Aalen-Johansen method, allowing for late entry"
        f"{', with death as a competing risk' * (outcomes != ['death'])}."
    )
    fitted = prognosis.hazard_ratios(results).having("hazard_ratio", "adjusted_for")
    if names := dict.fromkeys(name for row in fitted for name in row["adjusted_for"]):
        yield f"Cause-specific Cox models were adjusted for {listed(map(plain, names))}."


def _subgroups(results: Results) -> Iterator[str]:
    summary = next(iter(results.table("subgroups.summary")), None)
    if not summary or not summary["k"]:
        return
    design = (
        "a softmax gate and local predictors on a shared embedding, started from a denoising "
        "autoencoder"
        if summary["recipe"] == "paper"
        else "a linear gate and sparse local predictors, from the best of many random starts"
    )
    yield (
        f"A deep mixture network ({design}) was fitted to {counted(summary['fitted_rows'], 'row')} "
        f"to predict {summary['outcome']}."
    )
    if len(tried := results.table("subgroups.trials", "k")) > 1:
        yield (
            f"The number of subgroups, {summary['k']}, was chosen by validation loss among "
            f"{tried[0]['k']} to {tried[-1]['k']}."
        )
    if scores := results.table("subgroups.metrics"):
        yield (
            f"It was compared with {counted(len(scores.distinct('model')) - 1, 'untuned baseline')}"
            f" over {counted(len(scores.distinct('repeat')), 'random split')} of 85% to 15%."
        )
    yield "Risk factors were ranked by permutation, in boosted trees that mimicked its predictions."


def _settings_sql(results: Results) -> str:
    return results.sql(
        "select settings from results.runs\nwhere study = $name\norder by published_at desc limit 1"
    )


def _design(results: Results) -> Figure:
    rules = results.rules
    edges, points, landmark = rules["windows"], rules["time_points"], rules["landmark_years"]
    start, end = min(edges[0], points[0]), max(edges[-1], points[-1], landmark + 1)
    snapshots = ({"x": a, "x2": b, "y": 16, "y2": 32} for a, b in pairwise(edges))
    labels = ((0, "Snapshots of the history"), (44, "Time points"), (84, "Outcomes count"))
    layers = [
        charts.guide("x", 0),
        charts.layer("rect", snapshots, color=palette.PALE, stroke="white", strokeWidth=2),
        charts.layer("point", ({"x": x, "y": 66} for x in points), color=palette.INK, size=50),
        charts.layer("rect", [{"x": landmark, "x2": end, "y": 100, "y2": 110}], color=palette.GREY),
        charts.layer(
            "text",
            ({"x": start, "y": y, "text": text} for y, text in labels),
            align="left",
            baseline="top",
        ),
    ]
    x = charts.ticked_axis([*edges, *points, landmark, 0])
    return Figure(
        "design",
        "The study's timeline",
        f"A snapshot over {results.run['settings']['text']['max_tokens']} tokens is split into "
        "several sequences. Only the time under observation is used.",
        _settings_sql(results),
        [charts.panel(layers, x, charts.hidden(120, 0), width=charts.WIDE, height=120)],
        paper="trajectory paper's Figures 1 and 8",
    )


def _pipeline(results: Results) -> Figure:
    rules, encoder = results.rules, _encoder(results.run["settings"])
    if rules["recipe"] == "paper":
        middle = [
            f"{encoder}, fine-tuned in five folds to tell cases from controls",
            f"{_umap(rules)} gives the map, with which markers are correlated",
            "Paths on the map are clustered by k-means under dynamic time warping",
        ]
    else:
        middle = [
            f"{encoder} embeds each condition",
            f"The directions in which cases vary more than controls. {_umap(rules)} of them gives "
            "the map, with which markers are correlated",
            "Dynamic time warping starts a mixture model of each theme's episodes",
        ]
    steps = ["Snapshots of each history, as text", *middle, "Tests for gaps give the verdict"]
    return Figure(
        "pipeline",
        "From records to clusters",
        "",
        _settings_sql(results),
        [charts.boxes([(step, []) for step in steps])],
        paper="trajectory paper's Figures 2 to 4",
    )


def _network(results: Results) -> Figure | None:
    summary = results.table("subgroups.summary")
    if not (k := summary.first("k")):
        return None
    is_paper = summary.first("recipe") == "paper"
    steps = [
        "Each row's features",
        *["An embedding network, pretrained as a denoising autoencoder"] * is_paper,
        f"A gate shares the row among {counted(k, 'subgroup')}, without seeing its outcome",
        "Each subgroup's own predictor",
        "Their predictions, weighted by the gate"
        + ("" if is_paper else ", and blended with an additive model and other starts"),
    ]
    return Figure(
        "network",
        "The deep mixture network",
        "",
        summary.sql,
        [charts.boxes([(step, []) for step in steps])],
        paper="DMNN paper's Figures 2 and 3",
    )
