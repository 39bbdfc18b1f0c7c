"""Where the data that ships with leakbench lives."""

from pathlib import Path

REFERENCE = "reference"


def bundled_root() -> Path:
    """The folder with the shipped cases/ and results/: in the wheel, or the checkout itself."""
    package = Path(__file__).resolve().parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parents[1]
