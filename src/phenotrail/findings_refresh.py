"""What has changed since a study's models were fitted, in a few lines."""

from collections.abc import Iterator

from phenotrail.findings_meaning import Rows


def refresh_lines(rows: Rows) -> Iterator[str]:
    for (run,) in rows("results.runs", "run_id", "order by rowid desc limit 1"):
        # A run's id is Dagster's own, so it is safe in a query.
        this_run = f"and run_id = '{run}' group by 1 order by 1"
        for cause, moved in rows("results.moves", "cause, count(*)", this_run):
            why = "in the refit" if cause == "refit" else "as their records changed"
            yield f"  Cases that moved to another cluster {why}: {moved:,} (see results.moves)."
        if changes := rows("cohort.rematches", "change, count(*)", this_run):
            counts = ", ".join(f"{count:,} {change}" for change, count in changes)
            yield f"  Matches of earlier cases: {counts} (see cohort.rematches)."

    drift = rows("results.drift", "measure, at_fit, now, calls_for_refit", "and change > 0")
    beyond = {measure: (then, now) for measure, then, now, is_beyond in drift if is_beyond}
    if beyond.pop("withdrawn", None):
        yield (
            "  The withdrawal list has changed. Those people are in no table, but the models were "
            "trained with them, until you run with --refit and no --study."
        )
    if beyond:
        listed = "; ".join(f"{name} {then:g} to {now:g}" for name, (then, now) in beyond.items())
        yield f"  The data have drifted since the fit, so consider --refit: {listed}."
    elif any(measure != "withdrawn" for measure, *_ in drift):
        yield (
            "  The saved models were used. The verdict, stability and subgroups are those of "
            "their fit, and the drift since then is small (see results.drift)."
        )
