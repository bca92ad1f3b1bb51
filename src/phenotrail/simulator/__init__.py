"""Simulated GP and hospital extracts with planted subtypes."""

from phenotrail.simulator.diseases import DISEASES
from phenotrail.simulator.populations import POPULATIONS
from phenotrail.simulator.run import MAX_PEOPLE, Summary, simulate
from phenotrail.simulator.truth import simulated_people

__all__ = ["DISEASES", "MAX_PEOPLE", "POPULATIONS", "Summary", "simulate", "simulated_people"]
