"""Growth that nothing points to ends a check early. Whatever a cache could keep must not."""

import subprocess
import sys

import pytest

from leakbench.measuring.lost_memory import lost_bytes
from leakbench.measuring.variables import ALLOCATOR

PROGRAM = """
import array, collections, ctypes, gc, mmap, sys, threading
from leakbench.probes.leakbench_probe.gauge import malloc
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
libc.free.argtypes = [ctypes.c_void_p]
def lose(item): ctypes.pythonapi.Py_IncRef(ctypes.py_object(item))
class Node: pass
kept, table, last = collections.deque(), array.array("Q", bytes(8 * 10**5)), [0]
pages = memoryview(mmap.mmap(-1, 8 * 10**5)).cast("Q")
def link(block):
    ctypes.c_void_p.from_address(block).value, last[0] = last[0], block
def run(steps):
    for i in steps:
        {step}
    malloc.collect()
    print(*malloc.sizes(), flush=True)
    input()
run(range(15000))
run(range(15000, 25000))
"""
LOST = {
    "malloc": "libc.malloc(200)",
    "small blocks": "libc.malloc(24), libc.malloc(24), libc.malloc(24), libc.malloc(24)",
    "bytes": "lose(bytes(200))",
    "containers, which the collector chains": "lose([[i + 0.5], {'a': [i]}])",
    "instances": "node = Node(); node.me = node; lose(node)",
}
HELD = {
    "in a container": "kept.append(bytes(200))",
    "tuples that start with a type": "kept.append((int, bytes(200)))",
    "by an address in a Python int": "kept.append(libc.malloc(2000))",
    "in a table made beforehand": "table[i] = libc.malloc(200)",
    "by a pointer into their middle": "table[i] = libc.malloc(200) + 96",
    "in a mapping": "pages[i] = libc.malloc(200)",
    "in a linked list": "link(libc.malloc(200))",
    "as much as is lost": "kept.append(bytes(200)); libc.malloc(200)",
    "freed, but still marked": "table[i] = libc.malloc(100)\n"
    "        if i == 24999: [libc.free(block) for block in table[15000:24990]]",
}


def lost_and_gained(step):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    argv = [sys.executable, "-c", PROGRAM.format(step=step)]
    with subprocess.Popen(argv, env=ALLOCATOR, **pipes) as program:
        before, arena = map(int, program.stdout.readline().split())
        program.stdin.write(b"\n")
        after, _ = map(int, program.stdout.readline().split())
        lost = lost_bytes(program.pid, arena, after)
        program.stdin.write(b"\n")
    return lost, after - before


@pytest.mark.parametrize("step", LOST.values(), ids=LOST)
def test_what_nothing_points_to_is_counted(step):
    lost, gained = lost_and_gained(step)
    assert 0.8 * gained < lost <= gained


@pytest.mark.parametrize("step", HELD.values(), ids=HELD)
def test_what_could_be_a_cache_is_not(step):
    assert lost_and_gained(step)[0] < 10_000


def test_a_process_that_cannot_be_read_has_lost_nothing():
    assert lost_bytes(2**22 + 1, 0, 0) == 0
