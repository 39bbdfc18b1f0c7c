"""The packages that a workload needs."""

import re

from packaging.utils import canonicalize_name

_RENAMED = {"PIL": "pillow", "sklearn": "scikit-learn", "skimage": "scikit-image", "yaml": "pyyaml",
            "cv2": "opencv-python-headless", "dateutil": "python-dateutil", "bs4": "beautifulsoup4",
            "pkg_resources": "setuptools", "attr": "attrs", "zmq": "pyzmq"}  # fmt: skip
_SAME = {"numpy", "scipy", "pandas", "matplotlib", "tqdm", "psutil", "requests", "torch", "jax",
         "torchvision", "tensorflow", "keras", "pyarrow", "polars", "h5py", "xarray", "numba",
         "joblib", "pytest", "six", "setuptools", "packaging", "onnx", "lxml", "pytz", "aiohttp",
         "httpx", "transformers", "tokenizers", "datasets", "xgboost", "lightgbm"}  # fmt: skip


def missing_module(reason: str | None) -> str | None:
    """The top-level module whose import ended a run."""
    found = re.match(r"ModuleNotFoundError: No module named '(\w+)'", reason or "")
    return found[1] if found else None


def package_of(module: str, default: str | None = None) -> str | None:
    """Of the well-known ones only: a guess could install a stranger's package."""
    name = _RENAMED.get(module, module if module in _SAME else default)
    return canonicalize_name(name) if name else None
