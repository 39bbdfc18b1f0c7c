import os

import pytest
from support import Project

# No test may reach for Julia's package server.
os.environ["JULIA_PKG_OFFLINE"] = "true"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
