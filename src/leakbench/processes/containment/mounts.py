"""The supervisor's view of the files: all read-only, under overlays that take the writes."""

import os
import stat
import struct
from contextlib import suppress

from leakbench.processes.containment.calls import call

_NEW_MOUNTS, _NEW_IPC, _NEW_USER = 0x20000, 0x8000000, 0x10000000
_BIND, _RECURSIVE, _PRIVATE = 0x1000, 0x4000, 0x40000
_AT_CWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_DETACH = 2
_SHM = "/dev/shm"


class View:
    def __init__(self, copy: str, folders: list[str], shared: list[str]) -> None:
        """Enters the view. The writes to `folders[n]` go to `copy`/n; those to `shared` are real.

        Raises OSError where the host forbids it.
        """
        # With `volatile`, the end of a run does not wait for the whole disk to be synced.
        self._options = "volatile," + ("redirect_dir=on" if _unshare() else "userxattr")
        call("mount", 0, "/", 0, _RECURSIVE | _PRIVATE, 0)
        own, through = _pinned(copy), {folder: _pinned(folder) for folder in shared}
        self._sockets: set[str] = set()
        self._real: dict[str, str] = {}
        for folder in (*folders, _SHM):
            with suppress(OSError):
                self._real[folder] = _pinned(folder)

        self._cover(f"{own}/test", f"{own}/test/lower", f"{own}/test/lower")  # or the host refuses
        call("umount2", f"{own}/test/lower", _DETACH)
        covered, needed = [], ["/proc", *through]
        for number, folder in enumerate(folders):
            with suppress(KeyError, OSError):  # it then stays read-only
                self._cover(f"{own}/{number}", self._real[folder], folder)
                covered.append(folder)
        # The copy lies within a covered folder, where a script must not come across it.
        call("mount", "tmpfs", copy, "tmpfs", 0, f"size={_size_of_shm()}")
        if _SHM in self._real:  # its writes stay in memory, where they are measured
            for name in ("upper", "work"):
                os.mkdir(f"{copy}/{name}")
            os.chmod(f"{copy}/upper", 0o1777)
            self._cover(_pinned(copy), self._real[_SHM], _SHM)
            needed.append(_SHM)
            call("mount", "tmpfs", copy, "tmpfs", 0, "size=4k")
        for folder, real in through.items():
            call("mount", real, folder, 0, _BIND, 0)
        call(
            "mount_setattr", _AT_CWD, "/", _AT_RECURSIVE, struct.pack("4Q", _READ_ONLY, 0, 0, 0), 32
        )
        for folder in covered:
            with suppress(OSError):  # another program has removed it meanwhile
                _make_writable(folder)
        for folder in needed:
            _make_writable(folder)

    def is_outer_socket(self, path: str) -> bool:
        """Whether `path` is a socket that was not made in the view."""
        try:
            seen, real = os.stat(path), os.stat(self._beneath(path))
        except OSError:
            return False
        return stat.S_ISSOCK(real.st_mode) and seen.st_ctime_ns == real.st_ctime_ns

    def let_through(self, path: str) -> None:
        """An overlay shows a socket's name, but refuses connections to it."""
        if path not in self._sockets:
            call("mount", self._beneath(path), path, 0, _BIND, 0)
            self._sockets.add(path)

    def _beneath(self, path: str) -> str:
        above = [folder for folder in self._real if path.startswith(f"{folder}/")]
        return self._real[max(above, key=len)] + path[max(map(len, above)) :] if above else path

    def _cover(self, layers: str, real: str, folder: str) -> None:
        options = f"lowerdir={real},upperdir={layers}/upper,workdir={layers}/work,{self._options}"
        call("mount", "overlay", folder, "overlay", 0, options)


def _make_writable(mount: str) -> None:
    call("mount_setattr", _AT_CWD, mount, 0, struct.pack("4Q", 0, _READ_ONLY, 0, 0), 32)


def _unshare() -> bool:
    """True if it has the rights of the machine's own root."""
    try:
        call("unshare", _NEW_MOUNTS | _NEW_IPC)
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        call("unshare", _NEW_USER | _NEW_MOUNTS | _NEW_IPC)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    with open("/proc/self/uid_map") as file:
        return file.read().split()[2] == str(2**32 - 1)


def _pinned(folder: str) -> str:
    """A name that leads to this folder whatever is mounted over it, and has no comma to escape."""
    return f"/proc/self/fd/{os.open(folder, os.O_PATH | os.O_DIRECTORY)}"


def _size_of_shm() -> int:
    with suppress(OSError):
        real = os.statvfs(_SHM)
        return max(4096, real.f_bavail * real.f_frsize)
    return 4096
