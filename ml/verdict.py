"""Whether a study has subtypes, and why, in plain words."""

from __future__ import annotations

from dataclasses import dataclass, replace

from phenotrail.ml.search import Search
from phenotrail.ml.validity import Gradient

# Below this adjusted Rand index, two partitions have little to do with each other.
MIN_AGREEMENT = 0.3


@dataclass(frozen=True)
class Verdict:
    verdict: str
    reason: str

    def adding(self, sentence: str) -> Verdict:
        return replace(self, reason=f"{self.reason} {sentence}")


def judge(found: Search, gradient: Gradient, cases: int, nulls: int) -> Verdict:
    k = found.best.model.k
    if k == 1:
        return _without_subtypes(f"{cases:,} cases show no subtypes: {_why_not(found)}.", gradient)
    return Verdict(
        "subtypes",
        f"{cases:,} cases form {k} clusters. Few cases lie between them, and they overlap less "
        f"than in {nulls} cohorts simulated from a continuum (p <= {found.p_value:.2g}).",
    )


def with_given_k(verdict: Verdict, k: int, supported: int) -> Verdict:
    given = f"The tables hold {k} cluster{'s' * (k > 1)}, as set by k"
    if k > 1 and (k > supported or verdict.verdict != "subtypes"):
        given += ": some of those divisions are arbitrary, however stable or confident they look"
    return verdict.adding(f"{given}.")


def judge_paper(cohort: Verdict, gradient: Gradient, k: int, agreement: float) -> Verdict:
    """The paper's recipe always gives clusters. They count if they are the cohort's subtypes."""
    given = f"The paper's recipe gives {k} clusters"
    if cohort.verdict != "subtypes":
        return cohort.adding(f"{given}, as it would for any cohort: see results.paper_clusters.")
    if agreement >= MIN_AGREEMENT:
        return cohort.adding(f"{given}, which follow those (ARI {agreement:z.2f}).")
    return _without_subtypes(
        f"{given} (results.paper_clusters), which are not subtypes. This cohort does have "
        f"subtypes, which the default recipe finds, but the two disagree (ARI {agreement:z.2f}).",
        gradient,
    )


def _why_not(found: Search) -> str:
    if found.is_chain:
        return "they can be cut ever more finely, as along one continuum"
    if not found.trials:
        return "dividing them explains no more than chance would"
    if found.trials[-1].evidence is None:
        return "the clusters that were tried overlap too much to tell apart"
    return "a continuum between the clusters that were tried fits about as well"


def _without_subtypes(reason: str, gradient: Gradient) -> Verdict:
    score = f"(reliability {gradient.reliability:.2f})"
    if gradient.is_present:
        return Verdict("gradient", reason).adding(
            f"Cases differ by degree {score}: see severity in results.clusters."
        )
    return Verdict("none", reason).adding(f"Nor do cases differ reliably in severity {score}.")
