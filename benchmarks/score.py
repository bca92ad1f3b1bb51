"""A finished workspace's stage times and scores: `python benchmarks/score.py demo`.

The clusters are scored against the planted truth where the extract is a simulated one.
"""

import argparse

import polars as pl
from commands import stage_seconds
from sklearn.metrics import adjusted_rand_score

import phenotrail
from phenotrail.settings_file import read_settings
from phenotrail.simulator.truth import TRUTH_FILE


def score(directory: str) -> None:
    workspace = phenotrail.open(directory)
    for stage, time in stage_seconds(directory).items():
        print(f"{stage:<40}{time:8.1f} s")

    for metric, mean in workspace.sql(
        "select metric, avg(value) from results.metrics where study = 't2d' group by 1 order by 1"
    ).rows():
        print(f"{metric:<40}{mean:8.3f}")

    people = workspace.sql("""
        select distinct person_id, cluster, fold
        from results.clusters left join results.embeddings using (study, person_id)
        where study = 't2d'
    """)
    truth = workspace.resolve(read_settings(workspace.settings_file).source.path) / TRUTH_FILE
    if truth.is_file():
        people = people.join(pl.read_csv(truth, infer_schema=False).fill_null("none"), "person_id")
    print(f"{len(people):,} cases in {people['cluster'].n_unique()} clusters")
    for labels in ("subtype", "fold", "provider"):
        if labels in people.columns:
            ari = adjusted_rand_score(
                people[labels].cast(pl.String).fill_null(""), people["cluster"]
            )
            print(f"{'ARI with ' + labels:<40}{ari:8.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the study t2d of a finished workspace.")
    parser.add_argument("directory")
    score(parser.parse_args().directory)
