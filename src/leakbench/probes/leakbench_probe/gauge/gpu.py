"""GPU memory in use by the frameworks' own count. They keep pools, so the driver cannot tell it.

Only a framework that the workload has already started is asked: asking would start any other.
"""

from __future__ import annotations

import sys


def in_use() -> tuple[int | None, str | None]:
    """The bytes, if any framework has started; and why they may be too few."""
    sizes: list[int] = []
    unseen = None
    for name, read in (("PyTorch", _torch), ("TensorFlow", _tensorflow), ("JAX", _jax)):
        try:
            sizes += read()
        except Exception as error:
            unseen = (
                f"{name} did not say how much GPU memory is in use ({type(error).__name__});"
                " a workload can give that as the counter gpu_bytes"
            )
    return sum(sizes) if sizes else None, unseen


def _torch() -> list[int]:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not cuda.is_initialized():
        return []
    return [int(cuda.memory_allocated(index)) for index in range(cuda.device_count())]


def _tensorflow() -> list[int]:
    # No public function tells this without taking the cards.
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    if not getattr(context, "_initialized", False):
        return []
    config = sys.modules["tensorflow"].config.experimental
    names = [device.name for device in config.list_logical_devices("GPU")]
    if hasattr(config, "get_memory_info"):  # from 2.5
        return [int(config.get_memory_info(name)["current"]) for name in names]
    return [int(config.get_memory_usage(name)) for name in names]


def _jax() -> list[int]:
    # Empty until its first use. `jax.devices()` would fill it, and take the cards.
    backends = getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {})
    devices = [device for backend in list(backends.values()) for device in backend.local_devices()]
    sizes = [int(one.memory_stats()["bytes_in_use"]) for one in devices if one.platform == "gpu"]
    if min(sizes, default=0) < 0:  # its word for a figure that it lacks
        raise LookupError
    return sizes
