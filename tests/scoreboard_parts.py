"""The parts of tools/scoreboard that tests call; `tools` is not an installed package."""

import sys

from support import ROOT

sys.path.append(str(ROOT))

from tools.scoreboard import noise
from tools.scoreboard.entries import read_entries

__all__ = ["noise", "read_entries"]
