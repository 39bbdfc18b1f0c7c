"""Reading /proc, also where it lacks files or lines, as under gVisor."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from leakbench.measuring.children import Children
from leakbench.measuring.sampler import Sampler
from leakbench.probes.leakbench_probe import procfs
from leakbench.probes.leakbench_probe.messages import Report
from leakbench.trace import Run, Sample
from leakbench.verdict.finding import find
from leakbench.verdict.problem import Reading, reproduces

TOUCHED = 40_960_000
MAP = f"""
import mmap, sys
print(flush=True); input()
kept = mmap.mmap(-1, int(sys.argv[1]), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # NORESERVE
kept.madvise(mmap.MADV_NOHUGEPAGE)
for at in range(0, {TOUCHED}, 4096):
    kept[at] = 1
print(flush=True); input()
"""


def before_and_after(size, as_child):
    """Samples either side of touching part of a new mapping."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([sys.executable, "-c", MAP, str(size)], **pipes) as mapper,
        subprocess.Popen(["cat"], **pipes) as idle,
    ):
        pids = [idle.pid, mapper.pid] if as_child else [mapper.pid]
        sampler, seen = Sampler(pids[0], lambda: pids, True, None, Children(Path())), []
        for step in range(2):
            mapper.stdout.readline()
            seen.append(sampler.sample(Report(step=step)))
            mapper.stdin.write(b"\n")
    return seen


def lacking(monkeypatch, *files):
    whole = procfs.read

    def read(pid, name):
        text = b"" if name in files else whole(pid, name)
        return re.sub(rb"\n(Rss[A-Z]\w+|VmHWM|VmSwap):.*", b"", text)

    monkeypatch.setattr(procfs, "read", read)


@pytest.mark.parametrize("size", [2**26, 2**31], ids=["by pagemap", "by smaps"])
def test_only_the_touched_part_of_a_mapping_is_resident(size):
    before, after = before_and_after(size, as_child=False)
    assert after.mapped - before.mapped == pytest.approx(TOUCHED, rel=0.05)
    assert after.reserved - before.reserved == pytest.approx(size, rel=0.05)


def test_without_smaps_rollup_and_rss_lines_a_child_is_still_measured(monkeypatch):
    lacking(monkeypatch, "smaps_rollup")
    before, after = before_and_after(2**26, as_child=True)
    assert after.children - before.children == pytest.approx(TOUCHED, rel=0.05)
    assert after.rss - before.rss == pytest.approx(TOUCHED, rel=0.05)
    assert after.unseen is None
    [child] = after.of_children
    assert (child.live, child.process != after.process) == (after.children, True)


def test_without_smaps_too_there_is_no_clean_verdict_and_the_cap_still_sees(monkeypatch):
    lacking(monkeypatch, "smaps_rollup", "smaps")
    before, after = before_and_after(2**26, as_child=True)
    assert after.rss - before.rss == pytest.approx(TOUCHED, rel=0.05)
    assert "child processes" in after.unseen
    run = Run(status="ok", samples=[Sample(step, unseen=after.unseen) for step in range(40)])
    assert find(run).verdict == "inconclusive"
    assert reproduces(Reading(0, partial=True), 100) is None
