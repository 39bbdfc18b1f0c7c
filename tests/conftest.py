import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from desk import Desk
from resolving import get, index, waits  # noqa: F401
from support import Project

pytest_plugins = ["selection"]

# No test may reach for Julia's package server.
os.environ["JULIA_PKG_OFFLINE"] = "true"
# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def desk(request):
    """On the host that the parameter names. pytest's own folders are closed to other users."""
    top = Path(tempfile.mkdtemp(prefix="leakbench-test-"))
    yield Desk(top, getattr(request, "param", "as it is"))
    shutil.rmtree(top, ignore_errors=True)
