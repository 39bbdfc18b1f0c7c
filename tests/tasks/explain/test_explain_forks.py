"""Testing a holder runs the finalizers of what it holds. They must reach nothing."""

import json

import pytest
from desk import server

WORKLOAD = """
import ctypes, mmap, os, signal, socket, subprocess, sys, threading
libc, PID = ctypes.CDLL(None), os.getpid()
log, source = open("open.log", "a", buffering=1), open("source.txt", "rb", 0)
shared = mmap.mmap(os.open("mapped.txt", os.O_RDWR), 0)
peer = socket.create_connection({address})
child = subprocess.Popen(["sh", "-c", "trap 'touch signalled' USR1; while :; do sleep 0.1; done"])
HARMS = [
    lambda: open("new.log", "a").close(),
    lambda: print("released", file=log),
    lambda: os.rename("kept.txt", "renamed.txt"),
    lambda: libc.unlink(b"kept.txt"),
    lambda: os.truncate("source.txt", 0),
    lambda: source.read(1),
    lambda: shared.__setitem__(0, 88),
    lambda: peer.sendall(b"released\\n"),
    lambda: socket.create_connection({address}).sendall(b"anew\\n"),
    lambda: libc.kill(child.pid, signal.SIGUSR1),
    lambda: os.system("touch by_a_child"),
]
def harm():
    for one in HARMS:
        try:
            one()
        except OSError:
            pass
class Lease:
    count = 0
    def __init__(self):
        self.data = bytearray(4000)
    def __del__(self):
        Lease.count += 1
        if Lease.count < 3:
            harm()
def keep_one_in_a_thread(local=threading.local()):
    local.lease = Lease()
    threading.Event().wait()
threading.Thread(target=keep_one_in_a_thread, daemon=True).start()
os.register_at_fork(after_in_child=harm)
HELD = []
def setup():
    pass
def step(state):
    assert source.tell() == 0
    HELD.append(Lease())
"""
# A fork frees only half of it, so it is emptied in the process itself too.
LIBRARY = """
import ctypes, os
libc = ctypes.CDLL(None)
libc.strdup.restype = ctypes.c_void_p
registry, unused, PID = [], [], os.getpid()
class Tensor:
    def __init__(self):
        self.data, self.address = bytes(5000), libc.strdup(b"x" * 5000)
    def __del__(self):
        unused.append(self.address)
        if os.getpid() == PID:
            libc.unlink(b"kept.txt")
def fit():
    while unused:
        libc.free(ctypes.c_void_p(unused.pop()))
    registry.append(Tensor())
"""


def explain(desk):
    before = desk.files()
    ran = desk.run("explain", "w.py", "--budget=4", "--json", PYTHONDONTWRITEBYTECODE="1")
    assert desk.files() == before
    return json.loads(ran.stdout)["findings"][0]


def test_a_fork_reaches_no_file_socket_or_process(desk):
    with server() as (address, lines):
        desk.write(dict.fromkeys(["open.log", "source.txt", "mapped.txt", "kept.txt"], "mine"))
        desk.write({"w.py": WORKLOAD.format(address=address)})
        found = explain(desk)
    assert not lines
    assert "HELD" in found["holders"][0] and "emptying it freed" in found["test"]
    assert not found["inferred"]


def test_nor_does_the_test_in_the_process_itself(desk):
    head = "import sys\nsys.path.append('site-packages')\nimport lib\ndef setup(): pass\n"
    desk.write({"w.py": f"{head}def step(state): lib.fit()", "site-packages/lib.py": LIBRARY})
    desk.write({"kept.txt": "mine"})
    assert explain(desk)["share"] > 0.85


@pytest.mark.parametrize("desk", ["no seccomp"], indirect=True)
def test_where_it_cannot_be_confined_the_holder_is_inferred(desk):
    desk.write(
        {
            "w.py": "class Lease(bytearray):\n    def __del__(self): open('log', 'a').close()\n"
            "HELD = []\ndef setup(): pass\ndef step(state): HELD.append(Lease(2000))"
        }
    )
    found = explain(desk)
    assert "HELD" in found["holders"][0] and found["inferred"] and "(inferred)" in found["test"]
