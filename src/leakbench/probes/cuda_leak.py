"""The self-test's workload: a block of GPU memory a step, through the CUDA driver alone."""

from __future__ import annotations

import ctypes
import os
from typing import Any

BLOCK = 4 * 2**20  # a whole number of the driver's pages, so that each shows at once


def call(cuda: Any, name: str, *arguments: Any) -> None:
    code = getattr(cuda, name)(*arguments)
    if code:
        text = ctypes.c_char_p()
        cuda.cuGetErrorString(code, ctypes.byref(text))
        raise RuntimeError(f"{name} failed with {code}: {(text.value or b'').decode()}")


def setup() -> Any:
    cuda, device, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
    call(cuda, "cuInit", 0)
    call(cuda, "cuDeviceGet", ctypes.byref(device), 0)
    call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call(cuda, "cuCtxSetCurrent", context)
    return cuda


def step(cuda: Any) -> None:
    block = ctypes.c_uint64()
    call(cuda, "cuMemAlloc_v2", ctypes.byref(block), ctypes.c_size_t(BLOCK))
    if os.environ["LEAKBENCH_TWIN"] == "fixed":
        call(cuda, "cuMemFree_v2", block)
