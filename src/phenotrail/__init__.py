"""Disease-progression clusters from raw GP and hospital records."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from os import PathLike

    from phenotrail.ml.dtw_kmeans import DTWKMeans
    from phenotrail.workspace import Workspace

__version__ = "0.1.0"
__all__ = ["DTWKMeans", "__version__", "open"]


def open(directory: str | PathLike[str]) -> Workspace:
    """Open a workspace; `open(directory).sql("select ...")` returns a polars frame."""
    from phenotrail.workspace import Workspace

    return Workspace.open(directory)


def __getattr__(name: str) -> Any:
    # numba and scikit-learn take seconds to import, and most callers only query.
    if name == "DTWKMeans":
        from phenotrail.ml.dtw_kmeans import DTWKMeans

        return DTWKMeans
    raise AttributeError(f"module 'phenotrail' has no attribute {name!r}")
