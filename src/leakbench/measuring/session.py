"""One conversation with a probe: ask for steps, get a sample, and watch the caps meanwhile."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from leakbench.measuring import procfs
from leakbench.measuring.headroom import Headroom
from leakbench.measuring.runtimes.base import PROBES, Launch
from leakbench.processes.supervised import Supervised
from leakbench.trace import Sample, Status
from leakbench.units import format_bytes

_POLL_SECONDS = 0.02
# Only the Python probe knows these two, and only a user's own workload is sent them.
_SAMPLE_NOW = b"!"
_SHOW_STACK = 64  # SIGRTMAX

DeviceReader = Callable[[list[int]], int | None]


class Stopped(Exception):
    """The workload cannot go on."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Overdue(Stopped):
    """It did not answer in time."""


class Exited(Stopped):
    """It ended without a word to the harness; the reason holds its last lines."""


class _Message(msgspec.Struct):
    event: str
    step: int = 0
    seconds: float = 0
    heap: int = 0
    native: int = 0
    arena: int = 0
    gpu: int | None = None
    counters: dict[str, float] = {}
    message: str = ""


class Session:
    def __init__(
        self,
        process: Supervised,
        pipes: tuple[int, int],
        launch: Launch,
        max_memory: int,
        device: DeviceReader | None,
        headroom: Headroom | None,
    ) -> None:
        self._process = process
        self._commands, self._samples = pipes
        self._launch = launch
        self._max_memory = max_memory
        self._device = device
        self._headroom = headroom
        self._received = b""
        self._next_poll = 0.0
        self._peak = 0
        self.steps = 0

    @property
    def peak(self) -> int:
        """The most memory that the whole process tree had resident at once."""
        return max(self._peak, self._process.largest_rss)

    def wait_ready(self, timeout: float) -> None:
        self._receive(timeout, f"setup() did not finish within {timeout:g} s")

    def advance(self, steps: int, seconds: float, grace: float, overdue: str) -> Sample:
        """Run up to `steps` more steps, starting none after `seconds`, and sample."""
        try:
            os.write(self._commands, f"{steps} {max(seconds, 0.001):.3f}\n".encode())
        except BrokenPipeError:
            raise self._early_exit() from None
        message = self._receive(seconds + grace, overdue)
        pid = self._process.pid
        pids = self._process.descendants.list()
        files = procfs.descriptors(pids)
        mapped = procfs.Mappings()
        if self._launch.count_mappings:
            mapped = procfs.mappings(pid, message.arena, files.memory_files)
        rss = procfs.tree_resident(pids)
        self._note_resident(max(rss, procfs.high_water(pid)))
        sample = Sample(
            step=message.step,
            seconds=round(message.seconds, 6),
            heap=message.heap,
            native=message.native,
            mapped=mapped.resident,
            children=procfs.anonymous(other for other in pids if other != pid),
            files=files.memory,
            reserved=mapped.reserved,
            rss=rss,
            fds=files.count,
            threads=procfs.threads(pids),
            gpu=message.gpu,
            device=self._device(pids) if self._device else None,
            counters=message.counters,
        )
        if self._headroom is None:
            return sample
        return self._note_usage(self._headroom, sample, message.arena, len(pids))

    def last_words(self, hung: bool) -> str:
        """End the workload, and give the last lines that it printed, or where it hangs."""
        if hung and not self._process.ended:
            with suppress(OSError):
                os.kill(self._process.pid, _SHOW_STACK)
            deadline = time.monotonic() + 0.3
            while not self._process.ended and time.monotonic() < deadline:
                self._process.wait(_POLL_SECONDS)
        self._process.stop()
        return self._last_lines()

    def _last_lines(self) -> str:
        lines = self._process.last_lines(16).splitlines()
        return "\n".join([line for line in lines if str(PROBES) not in line][-12:])

    def _note_usage(self, headroom: Headroom, sample: Sample, arena: int, processes: int) -> Sample:
        pid = self._process.pid
        addresses = procfs.address_space(pid)
        headroom.note(
            sample.step,
            {
                "memory": sample.rss,
                "files": sample.files,
                "fds": sample.fds,
                "threads": sample.threads,
                "processes": processes,
                "mappings": procfs.mapping_count(pid),
                "addresses": addresses,
            },
        )
        if not self._launch.count_mappings:
            return sample
        return replace(sample, address_space=addresses - arena)

    def _receive(self, timeout: float, overdue: str) -> _Message:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._received:
            if self._process.wait(_POLL_SECONDS, also=self._samples):
                data = os.read(self._samples, 65536)
                if not data:
                    raise self._early_exit()
                self._received += data
            elif time.monotonic() > deadline:
                raise Overdue("capped", overdue)
            self._watch_memory()
        line, _, self._received = self._received.partition(b"\n")
        try:
            message = msgspec.json.decode(line, type=_Message)
        except msgspec.MsgspecError as error:
            raise Stopped("crashed", f"the probe sent an unreadable line ({error})") from error
        self.steps = max(self.steps, message.step)
        if message.event == "error":
            raise Stopped("crashed", message.message)
        return message

    def _watch_memory(self) -> None:
        now = time.monotonic()
        if now >= self._next_poll:
            pids = self._process.descendants.list()
            rss = procfs.tree_resident(pids)
            self._note_resident(rss)
            if self._headroom:
                self._watch_headroom(self._headroom, pids, rss)
            # Reading a large tree is slow; spend at most a twentieth of the time on it.
            self._next_poll = now + max(_POLL_SECONDS / 2, 20 * (time.monotonic() - now))

    def _watch_headroom(self, headroom: Headroom, pids: list[int], rss: int) -> None:
        files = procfs.descriptors(pids)
        self._enforce_cap(files.memory)
        threads = procfs.threads(pids)
        if headroom.surged(
            {"memory": rss, "files": files.memory, "fds": files.count, "threads": threads}
        ):
            with suppress(BrokenPipeError):
                os.write(self._commands, _SAMPLE_NOW)

    def _note_resident(self, size: int) -> None:
        self._peak = max(self._peak, size)
        self._enforce_cap(size)

    def _enforce_cap(self, size: int) -> None:
        if size > self._max_memory:
            raise Stopped("capped", f"passed the memory cap of {format_bytes(self._max_memory)}")

    def _early_exit(self) -> Stopped:
        # The pipe closes a moment before the exit code is known.
        deadline = time.monotonic() + 2
        while not self._process.ended and time.monotonic() < deadline:
            self._process.wait(_POLL_SECONDS)
        self._process.stop()
        code = self._process.exit_code
        how = f"exited early with code {code}"
        if code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
        return Exited("crashed", f"the workload {how}\n{self._last_lines()}".strip())


@contextmanager
def open_session(
    launch: Launch,
    env: Mapping[str, str],
    cwd: Path,
    scratch: Path,
    max_memory: int,
    device: DeviceReader | None = None,
    headroom: Headroom | None = None,
) -> Iterator[Session]:
    with ExitStack() as stack:
        commands_in, commands = os.pipe()
        samples, samples_out = os.pipe()
        stack.callback(os.close, commands)
        stack.callback(os.close, samples)
        theirs = {"LEAKBENCH_COMMANDS_FD": commands_in, "LEAKBENCH_SAMPLES_FD": samples_out}
        env = {**env, **{name: str(number) for name, number in theirs.items()}}
        try:
            process = Supervised(launch.argv, env, cwd, list(theirs.values()), scratch)
        finally:
            os.close(commands_in)
            os.close(samples_out)
        with process:
            yield Session(process, (commands, samples), launch, max_memory, device, headroom)
