"""Simulated GP and hospital extracts with planted type 2 diabetes subtypes."""

from phenotrail.simulator.run import MAX_PEOPLE, Summary, simulate
from phenotrail.simulator.truth import simulated_people

__all__ = ["MAX_PEOPLE", "Summary", "simulate", "simulated_people"]
