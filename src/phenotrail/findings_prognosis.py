"""What a study says about prognosis, in a few lines."""

from collections.abc import Iterator

from phenotrail.findings_meaning import Rows

_DEATH = "and outcome = 'death'"


def prognosis_lines(rows: Rows) -> Iterator[str]:
    """Nothing where no cases were clustered. Outcomes other than death are in the tables."""
    counts = "people + fitted_people, events + fitted_events"
    for people, deaths in rows("results.concordance", counts, f"{_DEATH} limit 1"):
        yield f"  Deaths after the landmark: {deaths:,} of {people:,} cases.{_hazard_ratios(rows)}"
    scores = "concordance, concordance - gain, gain, gain_low, gain_high"
    for full, plain, gain, low, high in rows(
        "results.concordance", scores, f"{_DEATH} and gain is not null"
    ):
        yield (
            f"  Held-out concordance for death: {plain:.2f} from age and sex, {full:.2f} with "
            f"clusters and severity (gain {gain:+.3f}, 95% interval {low:+.3f} to {high:+.3f})."
        )
    if early := rows(
        "results.foretelling",
        "years_from_index, accuracy, baseline_accuracy",
        "and kappa is not null order by 1",
    ):
        shares = ", ".join(f"{accuracy:.0%} at year {years:g}" for years, accuracy, _ in early)
        yield (
            f"  The early cluster is the final one for {shares}; "
            f"guessing the largest gets {early[-1][2]:.0%} at year {early[-1][0]:g}."
        )


def _hazard_ratios(rows: Rows) -> str:
    columns = "cluster, hazard_ratio, hazard_ratio_low, hazard_ratio_high"
    found = rows("results.hazard_ratios", columns, f"{_DEATH} order by cluster nulls last")
    ratios = [
        f"{ratio:.2f} ({low:.2f} to {high:.2f}) "
        + ("per doubling of severity" if cluster is None else f"for cluster {cluster} against 0")
        for cluster, ratio, low, high in found
        if ratio is not None
    ]
    text = f" Adjusted hazard ratios: {'; '.join(ratios)}." if ratios else ""
    if missing := len(found) - len(ratios):
        text += f" Ratios with no estimate: {missing} (see results.hazard_ratios)."
    return text
