"""umap-learn, without the minute that its first import spends compiling code we never call."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any
from unittest import mock

import numba

# We bring our own neighbours, and lay the map out with the original, serial optimiser.
_UNUSED_MODULES = ("pynndescent", "umap.label_prop")


@cache
def umap() -> ModuleType:
    """numba compiles at once what is declared with a signature, so the unused kernels lose theirs.

    They still work: each is compiled if it is ever called.
    """
    njit = numba.njit

    def patient_njit(*arguments: Any, **options: Any) -> Any:
        if not arguments or hasattr(arguments[0], "__code__"):
            return njit(*arguments, **options)

        def decorate(function: Callable[..., Any]) -> Any:
            is_unused = options.get("parallel") or function.__module__.startswith(_UNUSED_MODULES)
            return njit(*() if is_unused else arguments, **options)(function)

        return decorate

    with mock.patch.object(numba, "njit", patient_njit):
        return import_module("umap")
