"""The Dagster graph: thin assets that read tables, call `phenotrail.ml` and write tables."""

import os

from platformdirs import user_cache_path

# The libraries read these as they are imported.
os.environ.update(
    DAGSTER_DISABLE_TELEMETRY="1",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_PROGRESS_BARS="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_OFFLINE="1",
)
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
# Compiled code is kept between runs, and site-packages may be read-only.
os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("phenotrail") / "numba"))
