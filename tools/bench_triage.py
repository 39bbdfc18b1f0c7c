"""How long `leakbench triage` takes on a small library, from an empty cache."""

import os
import tempfile
from pathlib import Path

from tools.timing import BIN, timed

_REPORT = """\
from dateutil import tz

for number in range(100_000):
    tz.tzoffset(f"zone {number}", 3600)
"""
_TARGET_SECONDS = 300


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "report.py").write_text(_REPORT)
        env = os.environ | {"LEAKBENCH_CACHE": str(folder / "cache")}
        argv = [str(BIN / "leakbench"), "triage", "report.py", "--package=python-dateutil==2.7.5"]
        cold, again = timed(argv, folder, env), timed(argv, folder, env)
        pins = sorted(path.stem for path in folder.glob("cases/*/locks/*.toml"))
    print(f"pins: {', '.join(pins)}")
    print(f"{cold:.0f} s, {cold / _TARGET_SECONDS:.2f} of the target; {again:.0f} s the next time")


if __name__ == "__main__":
    main()
