import subprocess
import sys

import pytest

from leakbench.measuring import procfs

MAP = """
import mmap, sys
input()
kept = mmap.mmap(-1, int(sys.argv[1]), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
kept.madvise(mmap.MADV_NOHUGEPAGE)
kept[:4_096_000] = b"x" * 4_096_000
print(flush=True)
input()
"""


@pytest.mark.parametrize("size", [2**26, 2**31], ids=["by pagemap", "by smaps"])
def test_only_the_touched_part_of_a_mapping_is_resident(size):
    argv = [sys.executable, "-c", f"print(flush=True)\n{MAP}", str(size)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        seen = []
        for _ in range(2):
            child.stdout.readline()
            seen.append(procfs.mappings(child.pid, 0, set()))
            child.stdin.write(b"\n")
    assert seen[1].resident - seen[0].resident == pytest.approx(4_096_000, rel=0.05)
    assert seen[1].reserved - seen[0].reserved == pytest.approx(size, rel=0.05)
