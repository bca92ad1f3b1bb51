"""What a task's subgroups are, in a few lines."""

from collections.abc import Iterator

from phenotrail.findings_meaning import Rows


def subgroup_lines(rows: Rows) -> Iterator[str]:
    for feature, flag, is_left_out, reason in rows(
        "subgroups.flags", "feature, flag, is_left_out, reason"
    ):
        yield f"  {'Left out' if is_left_out else 'Kept'}: '{feature}' ({flag}). {reason}"
    for outcome, reason in rows("subgroups.summary", "outcome, reason"):
        yield f"  Outcome subgroups for {outcome}. {reason}"
    factors = rows("subgroups.risk_factors", "subgroup, feature", "and rank <= 3 order by rank")
    columns = "subgroup, size, rule, rule_accuracy, stability"
    for subgroup, size, rule, accuracy, stability in rows(
        "subgroups.descriptions", columns, "order by 1"
    ):
        who = (
            ""
            if stability is None or not size
            else f" Rule: {rule} (accuracy {accuracy:.0%}); stability {stability:.2f}."
        )
        leading = "; ".join(feature for group, feature in factors if group == subgroup)
        leading = leading or "too few rows"
        yield f"    Subgroup {subgroup}: {size:,} rows.{who} Risk factors: {leading}."
    means = "model, upper(metric), avg(value)"
    if scores := rows(
        "subgroups.metrics",
        means,
        "and metric in ('auroc', 'r2') group by 1, 2 order by model != 'DMNN', 3 desc",
    ):
        (_, metric, ours), (rival, _, theirs) = scores[:2]
        yield f"    Test {metric}: {ours:.3f}. Best baseline: {rival}, {theirs:.3f}."
