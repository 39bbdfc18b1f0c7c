"""What the probe's passes report. Gains are over both windows, unless named otherwise."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

MAIN = 0  # in place of the process id of the workload itself
USER, PYTHON = "<user>", "<python>"
MEMORY = ("heap", "mapped", "files")
_LEAST_WRITTEN = 262_144  # pages are too coarse a measure of less


class Place(Struct, frozen=True):
    file: str
    line: int
    function: str
    owner: str  # a package's import name, USER or PYTHON; empty if unknown
    source: str = ""
    native: bool = False

    @property
    def in_package(self) -> bool:
        return bool(self.owner) and not self.owner.startswith("<")


class Rise(Struct, frozen=True):
    process: int
    channel: str
    early: int
    late: int
    steady: bool
    written: int | None = None  # of a heap that grows in jumps, the part that was written to


def _filled(rise: Rise) -> Rise:
    """Whole blocks are up to twice or half of what went into them, by where the windows end."""
    share = (rise.written or 0) / (rise.early + rise.late)
    if not 0.3 < share < 2 or (rise.written or 0) < _LEAST_WRITTEN:
        return rise
    return replace(rise, early=int(share * rise.early), late=int(share * rise.late))


class Kept(Struct, frozen=True):
    type: str
    described: str
    through: list[str]  # other types on the way to most of its bytes
    links: list[str]
    form: Literal["task", "finished task", "thread", "view", "raised"] | None = None
    runs: str = ""
    at: Place | None = None
    part: int = 0
    whole: int = 0
    base: str = ""


class Freed(Struct, frozen=True):
    bytes: int
    fds: int
    failed: int  # the number of containers that could not be emptied


class Site(Struct, frozen=True):
    gained: int
    line: Place
    callee: Place | None
    packages: list[str]  # of the things that the line names
    later: list[Place] = []  # the lines that run after it, where those were noted
    named: list[str] = []  # the packages' functions that the line names


class Calls(Struct, frozen=True):
    total: int
    sites: list[Site]


class Holder(Struct, frozen=True):
    root: str
    name: str
    container: str
    links: list[str]
    gained: int
    kept: Kept | None
    needed: bool  # without emptying it, the others free much less
    alone: Freed | None
    function: str = ""  # whose variable it is
    bound: int | None = None
    owner: str = PYTHON
    within: str = ""  # its name inside the owner's code
    others: list[str] = []
    alike: int = 1
    replaced: bool = False
    made: list[Place] = []
    allocated: list[Place] = []
    added: Calls | None = None  # the lines during which it gains entries


class Lost(Struct, frozen=True):
    type: str
    count: int
    gained: int
    made: list[Place]
    kept: Kept | None = None
    immortal: bool = False


class Garbage(Struct, frozen=True):
    gained: int
    kept: Kept | None
    freed: Freed | None
    made: list[Place] = []


class TypeGain(Struct, frozen=True):
    name: str
    count: int
    gained: int


class Line(Struct, frozen=True):
    gained: int  # in the traced steps
    frames: list[Place]


class Process(Struct, frozen=True):
    types: list[TypeGain]
    lines: list[Line]
    holders: list[Holder]
    together: Freed | None
    more_holders: int
    lost: list[Lost]
    lost_traced: int
    garbage: Garbage | None
    lost_during: Place | None = None  # the line that leaves them with a reference too many
    lost_from: Site | None = None  # the call from which on they outlast a step that is cut short
    named: list[tuple[Place, list[str]]] = []  # by line, as in Site


class SharedFiles(Struct, frozen=True):
    name: str  # a folder, a pattern or one file
    per_step: float
    calls: Calls | None


class ObjectFacts(Struct, frozen=True):
    early: int  # steps
    late: int
    emptied: int  # the steps whose gains an emptied holder gave up
    seconds: float
    rises: list[Rise]
    references: list[str]
    descriptors: tuple[dict[str, int], dict[str, int]]
    packages: dict[str, list[str]]
    closed: dict[int, tuple[str, str]]  # a child's command, and why it cannot be looked into
    taken: dict[str, int]  # by channel, what the main process has kept since setup(); and `steps`
    file_pages: dict[str, int]  # the resident bytes that each mapped file has gained
    shared: SharedFiles | None = None
    python: str = ""  # its version
    traced: int = 1
    processes: dict[int, Process] = {}

    @property
    def steps(self) -> int:
        return self.early + self.late

    def rate(self, *channels: str, main: bool | None = None) -> float:
        """A step's gain: in every process, or only in the main one or in the others."""
        rises = (one for one in self.rises if main in (None, one.process == MAIN))
        return sum(one.early + one.late for one in rises if one.channel in channels) / self.steps

    def as_reported(self, in_files: float) -> "ObjectFacts":
        """With a step's gain in closed files, and without what an arena has not yet filled."""
        files = Rise(MAIN, "files", int(in_files * self.early), int(in_files * self.late), True)
        return replace(self, rises=[*map(_filled, self.rises), *[files] * bool(in_files)])

    def own_rate(self, process: int) -> float:
        rises = (one for one in self.rises if one.process == process and one.channel in MEMORY)
        return sum(one.early + one.late for one in rises) / self.steps

    def weight(self, process: int) -> float:
        """Its share of the growth. The workers that were looked into stand for the rest of them."""
        share = self.own_rate(process) / self.rate(*MEMORY)
        if process == MAIN:
            return share
        workers = {one.process for one in self.rises} - {MAIN, *self.closed}
        looked_into = workers & set(self.processes)
        return share * sum(map(self.own_rate, workers)) / sum(map(self.own_rate, looked_into))


class Stack(Struct, frozen=True):
    early: int
    late: int
    count: int
    allocator: str
    frames: list[int]


class Memray(Struct, frozen=True):
    early: int
    late: int
    gained: dict[str, int]
    stacks: list[Stack]
    frames: list[Place]


class Allocator(Struct, frozen=True):
    package: str
    name: str


class NativeFacts(Struct, frozen=True):
    memray: Memray | None = None
    calls: Calls | None = None
    allocators: list[Allocator] = []
    kept_from: Site | None = None  # the call from which on malloc's bytes outlast a step cut short


class OnceFacts(Struct, frozen=True):
    calls: Calls | None = None
    later: int = 0  # the bytes that were taken after the first step
    in_python: int = 0  # of those, the ones that tracemalloc saw


class Copies(Struct, frozen=True):
    copied: int
    climb: int  # of all the processes' memory, in which a shared page counts once
    shared: int  # what could still be copied
    workers: int
    calls: Calls | None
    runs: str  # the package's function that the worker was started with, if it was one


class ResidentFacts(Struct, frozen=True):
    copies: Copies | None
    climb: int  # of the main process
    returned: int  # by malloc_trim
