"""The descendants of a process. The supervisor imports this, so: standard library only."""

import os


class Descendants:
    """Finds descendants by scanning /proc, reading each process's parent only once.

    That is enough under a subreaper: a process never enters or leaves the tree.
    """

    def __init__(self, root: int) -> None:
        self._root = root
        self._inside: dict[int, bool] = {}

    def list(self) -> list[int]:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        self._inside = {pid: self._inside[pid] for pid in pids if pid in self._inside}
        return [pid for pid in pids if self._is_inside(pid)]

    def _is_inside(self, pid: int) -> bool | None:
        """None when it, or an ancestor, ended meanwhile: the next scan asks again."""
        if pid not in self._inside:
            try:
                with open(f"/proc/{pid}/stat", "rb") as stat:
                    parent = int(stat.read().rpartition(b")")[2].split()[1])
            except (OSError, IndexError):
                return None
            inside = parent == self._root or (parent > 1 and self._is_inside(parent))
            if inside is None:
                return None
            self._inside[pid] = inside
        return self._inside[pid]
