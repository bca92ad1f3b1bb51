"""Disease-progression clusters from raw GP and hospital records."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from os import PathLike

    from phenotrail.ml.dmnn.estimators import DMNNClassifier, DMNNRegressor
    from phenotrail.ml.dtw_kmeans import DTWKMeans
    from phenotrail.workspace import Workspace

__version__ = "0.1.0"
__all__ = ["DMNNClassifier", "DMNNRegressor", "DTWKMeans", "__version__", "open"]
_ESTIMATORS = {
    "DMNNClassifier": "dmnn.estimators",
    "DMNNRegressor": "dmnn.estimators",
    "DTWKMeans": "dtw_kmeans",
}


def open(directory: str | PathLike[str]) -> Workspace:
    """Open a workspace; `open(directory).sql("select ...")` returns a polars frame."""
    from phenotrail.workspace import Workspace

    return Workspace.open(directory)


def __getattr__(name: str) -> Any:
    # numba and scikit-learn take seconds to import, and most callers only query.
    if name in _ESTIMATORS:
        return getattr(import_module(f"phenotrail.ml.{_ESTIMATORS[name]}"), name)
    raise AttributeError(f"module 'phenotrail' has no attribute {name!r}")
