"""Where to compute, in what precision, and how to do so repeatably."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def repeatable(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and use its deterministic kernels, leaving the caller's state as it was."""
    is_cuda = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if is_cuda else []), ExitStack() as restoring:
        torch.manual_seed(seed)
        if is_cuda:
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            restoring.callback(
                torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode()
            )
            torch.set_deterministic_debug_mode("error")
            # Nothing here reads memory before writing it, and each fill would be a kernel.
            options, fills = torch.utils.deterministic, "fill_uninitialized_memory"
            restoring.callback(setattr, options, fills, getattr(options, fills))
            setattr(options, fills, False)
        yield
