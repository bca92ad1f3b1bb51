"""The names of the source formats, apart from the settings so that `--help` need not load those."""

from typing import Literal

SourceFormat = Literal["ukb", "events", "omop", "meds", "mimic", "synthea", "cprd"]
