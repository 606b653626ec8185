"""The products in which the solver and the tree encoders spend most of their time."""

import os
import platform
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

# The multiply-adds from which oneDNN makes up for its slow start. It gains most with AVX-512.
_LARGE = 2**22 if torch.backends.cpu.get_cpu_capability() == "AVX512" else 2**26
_KERNEL_CACHES = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"  # oneDNN's, and torch's
_FEW_KERNELS = 64


def dot(a: Tensor, b: Tensor) -> Tensor:
    """Return the row-wise dot products, as a column."""
    return (a * b).sum(1, keepdim=True)


def inner_products(a: Tensor, b: Tensor) -> Tensor:
    """Return ``a @ b.T``, for shapes (m, k) and (n, k)."""
    if len(a) * b.numel() >= _LARGE and a.is_cpu and a.dtype == torch.float32:
        return _fastest_cpu_product()(a, b)
    return _plain(a, b)


def keep_few_kernels() -> None:
    """Bound the kernels that oneDNN keeps, one for each shape. By default they can take 700 MB.

    The solver needs few at a time, but a tracker needs hundreds, so this is not done for all runs.
    Each cache reads its size once, when it is first used.
    """
    for variable in _KERNEL_CACHES:
        os.environ.setdefault(variable, str(_FEW_KERNELS))


@cache
def _fastest_cpu_product() -> Callable[[Tensor, Tensor], Tensor]:
    # On x86, torch.matmul calls MKL, which is the faster on Intel's processors. On AMD's it leaves
    # AVX-512 unused, and oneDNN is twice as fast. That is not public API, so it must prove itself.
    if _made_by_intel():
        return _plain
    a = torch.arange(6.0).reshape(2, 3)
    try:
        works = torch.equal(_onednn(a, a), a @ a.T) and torch.equal(_onednn(a.T, a.T), a.T @ a)
    except (AttributeError, RuntimeError, TypeError):
        works = False
    return _onednn if works else _plain


def _made_by_intel() -> bool:
    linux = Path("/proc/cpuinfo")
    return "GenuineIntel" in (linux.read_text("utf-8") if linux.exists() else platform.processor())


def _onednn(a: Tensor, b: Tensor) -> Tensor:
    # With gaps between its rows, as in a slice of columns, b takes a thousand times as long.
    b = b if b.T.is_contiguous() else b.contiguous()
    product: Tensor = torch.ops.mkldnn._linear_pointwise(a, b, None, "none", [], "")
    return product


def _plain(a: Tensor, b: Tensor) -> Tensor:
    return a @ b.T
