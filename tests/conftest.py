import os
import signal

import pytest
from support import Project

# No test may reach for Julia's package server.
os.environ["JULIA_PKG_OFFLINE"] = "true"
# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
