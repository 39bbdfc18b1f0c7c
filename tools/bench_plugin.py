"""What the pytest plugin adds to a run that does not use it."""

import tempfile
from pathlib import Path

from tools.timing import BIN, alternate, timed


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, pytest = Path(name), [str(BIN / "pytest"), "-q"]
        (folder / "test_it.py").write_text("def test_it():\n    assert 1 + 1 == 2\n")
        loaded, blocked = alternate(
            21, lambda: timed(pytest, folder), lambda: timed([*pytest, "-pno:leakbench"], folder)
        )
    added = 1000 * (loaded - blocked)
    print(f"{loaded:.3f} s with, {blocked:.3f} s without: {loaded / blocked:.2f}x, {added:+.0f} ms")


if __name__ == "__main__":
    main()
