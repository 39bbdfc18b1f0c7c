"""Times each keystroke in the look-up of 500 made-up cases; exits 1 on a missed target.

Run as: python -m tools.bench_lookup [--cases N] [--keep DIR]
"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from leakbench.catalog import Catalog
from leakbench.reporters.site import publish
from leakbench.results.store import Store
from leakbench.units import format_bytes
from tools.bench_publish import MOST_FRONT_BYTES, add_case, loaded_bytes

MOST_MILLISECONDS = 100

# From a letter going into the box until the frame that shows its answer has been drawn.
_KEYSTROKE = """async (letter) => {
  await new Promise((idle) => setTimeout(idle, 50));
  const start = performance.now();
  document.execCommand("insertText", false, letter);
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - start;
}"""
_PASTE = """(box, text) => {
  box.focus();
  box.value = text;
  box.dispatchEvent(new Event("input"));
}"""


def keystrokes(site: Path, names: list[str]) -> dict[str, list[float]]:
    pasted = "".join(f"{name}==1.15.0\n" for name in names)
    typing = {
        "a version": ("", f"{names[-1]} 1.15.2"),
        "words that every case has": ("", "service grows steadily"),
        "the end of a file that names every case": (pasted, "flask==3.0"),
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((site / "index.html").as_uri())
        times = {}
        for what, (start, text) in typing.items():
            page.get_by_role("textbox").evaluate(_PASTE, start)
            times[what] = [page.evaluate(_KEYSTROKE, letter) for letter in text]
            assert page.locator("#answer > *").count(), f"no answer to {what}"
        return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--keep", type=Path, help="keep the cases here, and use them again")
    options = parser.parse_args()
    names, noise = [f"made-up-{number:03}" for number in range(options.cases)], random.Random(0)
    with tempfile.TemporaryDirectory(prefix="leakbench-") as folder:
        project = (options.keep or Path(folder)).absolute()
        for name in names:
            if not (project / "cases" / name).exists():
                add_case(project, name, noise)
        site = project / "html"
        publish(Catalog([project / "cases"]), Store.at(project / "results"), site, names)
        size, times = loaded_bytes(site), keystrokes(site, names)
    print(f"{len(names)} cases: the front page loads {format_bytes(size)}")
    for what, each in times.items():
        print(f"{what}: {statistics.median(each):.0f} ms a keystroke, at most {max(each):.0f} ms")
    return int(size >= MOST_FRONT_BYTES or max(map(max, times.values())) > MOST_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
