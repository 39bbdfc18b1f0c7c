"""One conversation with a probe: ask for steps, get a sample, and watch the caps meanwhile."""

import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec

from leakbench.processes.supervised import Supervised
from leakbench.runner import channels
from leakbench.runtimes.base import Launch
from leakbench.trace import Sample, Status
from leakbench.units import format_bytes

_POLL_SECONDS = 0.02

DeviceReader = Callable[[list[int]], int | None]


class Stopped(Exception):
    """The workload cannot go on."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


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
    ) -> None:
        self._process = process
        self._commands, self._samples = pipes
        self._launch = launch
        self._max_memory = max_memory
        self._device = device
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
        files = channels.descriptors(pids)
        mapped = channels.Mappings()
        if self._launch.count_mappings:
            mapped = channels.mappings(pid, message.arena, files.memory_files)
        rss = channels.tree_resident(pids)
        self._note_resident(max(rss, channels.high_water(pid)))
        return Sample(
            step=message.step,
            seconds=round(message.seconds, 6),
            heap=message.heap,
            native=message.native,
            mapped=mapped.resident,
            children=channels.anonymous(other for other in pids if other != pid),
            files=files.memory,
            reserved=mapped.reserved,
            rss=rss,
            fds=files.count,
            threads=channels.threads(pids),
            gpu=message.gpu,
            device=self._device(pids) if self._device else None,
            counters=message.counters,
        )

    def _receive(self, timeout: float, overdue: str) -> _Message:
        deadline = time.monotonic() + timeout
        while b"\n" not in self._received:
            if self._process.wait(_POLL_SECONDS, also=self._samples):
                data = os.read(self._samples, 65536)
                if not data:
                    raise self._early_exit()
                self._received += data
            elif time.monotonic() > deadline:
                raise Stopped("capped", overdue)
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
            self._note_resident(channels.tree_resident(self._process.descendants.list()))
            # Reading a large tree is slow; spend at most a twentieth of the time on it.
            self._next_poll = now + max(_POLL_SECONDS / 2, 20 * (time.monotonic() - now))

    def _note_resident(self, size: int) -> None:
        self._peak = max(self._peak, size)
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
        return Stopped("crashed", f"the workload {how}\n{self._process.last_lines()}".strip())


@contextmanager
def open_session(
    launch: Launch,
    env: Mapping[str, str],
    cwd: Path,
    scratch: Path,
    max_memory: int,
    device: DeviceReader | None = None,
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
            yield Session(process, (commands, samples), launch, max_memory, device)
