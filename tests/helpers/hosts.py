"""Runs a command as it would run for someone else: `python hosts.py HOST COMMAND...`."""

import ctypes
import errno
import os
import struct
import sys
import time
from pathlib import Path

USER = 4321
libc = ctypes.CDLL(None, use_errno=True)


def refuse(*numbers):
    """These system calls fail from now on, as under a container's profile."""
    program = [(0x20, 0, 0, 0)]
    for number in numbers:
        program += [(0x15, 0, 1, number), (6, 0, 0, 0x50000 | errno.EPERM)]
    program.append((6, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *one) for one in program))
    assert not libc.prctl(38, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    whole = struct.pack("HP", len(program), ctypes.addressof(code))
    assert not libc.prctl(22, ctypes.c_ulong(2), whole)


def mount(source, target, kind=None, flags=0):
    arguments = os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), None
    assert not libc.mount(*arguments), os.strerror(ctypes.get_errno())


def own_mounts():
    assert not libc.unshare(0x20000)
    mount("none", "/", flags=0x44000)


def ordinary_user():
    """Root's Python may lie in a closed folder; only that and the checkout are shown of it."""
    if os.geteuid():
        return
    own_mounts()
    needed = [Path(p).resolve() for p in (sys.base_prefix, Path(__file__).parents[2], sys.prefix)]
    for path, pinned in [(path, os.open(path, os.O_PATH)) for path in needed]:
        if closed := [one for one in path.parents if not one.stat().st_mode & 1]:
            mount("tmpfs", closed[-1], b"tmpfs")
            closed[-1].chmod(0o755)
        if not path.exists():
            path.mkdir(parents=True)
            mount(f"/proc/self/fd/{pinned}", path, flags=0x1000)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)


def mount_in_the_working_folder():
    own_mounts()
    mount("tmpfs", "mounted", b"tmpfs")


def own_shared_memory():
    """What a test writes there would be a doubt in every run beside it."""
    uid, gid = os.geteuid(), os.getegid()
    if uid:
        assert not libc.unshare(0x10000000)
        for name, text in {
            "setgroups": "deny",
            "uid_map": f"{uid} {uid} 1",
            "gid_map": f"{gid} {gid} 1",
        }.items():
            Path("/proc/self", name).write_text(text)
    own_mounts()
    mount("tmpfs", "/dev/shm", b"tmpfs")


def beside_a_writer(named=True):
    own_shared_memory()
    if not os.fork():
        libc.prctl(1, ctypes.c_ulong(9))  # it ends with the command
        with open("/dev/shm/neighbour", "wb", 0) as file:
            if not named:
                os.unlink(file.name)
            while file.write(bytes(8192)):
                time.sleep(0.005)


HOSTS = {
    "as it is": lambda: None,
    "ordinary user": ordinary_user,
    "no namespaces": lambda: refuse(272),  # as under Docker's default profile
    "no mounts": lambda: refuse(165),  # as where AppArmor grants a namespace, but no rights in it
    "no seccomp": lambda: refuse(317),
    "its own /dev/shm": own_shared_memory,
    "a neighbour in /dev/shm": beside_a_writer,
    "a browser in /dev/shm": lambda: beside_a_writer(named=False),
    "a mount in the working folder": mount_in_the_working_folder,
}

if __name__ == "__main__":
    HOSTS[sys.argv[1]]()
    os.execv(sys.argv[2], sys.argv[2:])
