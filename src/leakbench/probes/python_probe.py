"""Runs a Python workload step by step, and reports malloc's bytes in use when asked.

It runs on the pin's interpreter, and must keep nothing between samples: that would read as a leak.
"""

from __future__ import annotations

import ctypes
import faulthandler
import gc
import json
import os
import select
import sys
import traceback
import types
from collections import deque
from itertools import repeat
from time import perf_counter

_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
_SHOW_STACK = 64  # SIGRTMAX: the harness asks where the workload hangs
# Steps that turn costly all at once run this many times before the probe can be stopped.
_LONGEST_CHUNK = 256


class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in _FIELDS.split()]


class Probe:
    def __init__(self) -> None:
        self.commands = int(os.environ.pop("LEAKBENCH_COMMANDS_FD"))
        self.samples = int(os.environ.pop("LEAKBENCH_SAMPLES_FD"))
        os.set_inheritable(self.commands, False)
        os.set_inheritable(self.samples, False)
        self.pid = os.getpid()
        self.mallinfo = ctypes.CDLL(None).mallinfo2
        self.mallinfo.restype = MallocInfo
        self.steps = 0
        self.seconds = 0.0
        self.inbox = select.poll()
        self.inbox.register(self.commands, select.POLLIN)
        self.pending = repeat(None, 0)
        self.forked = False
        os.register_at_fork(after_in_child=self.note_fork)
        faulthandler.register(_SHOW_STACK, all_threads=False)

    def note_fork(self) -> None:
        """A fork that comes back from its step must not run more of them."""
        self.forked = True
        deque(self.pending, 0)

    def send(self, **message: object) -> None:
        if os.getpid() != self.pid:  # a fork of the workload came back from its step
            os._exit(0)
        os.write(self.samples, json.dumps(message).encode() + b"\n")

    def serve(self, path: str) -> None:
        self.workload = load(path)
        if is_deferred(self.workload.step):
            raise TypeError("step is async or a generator, so calling it runs nothing")
        self.state = self.workload.setup()
        # Once only: it spares each collection the imports, but repeated it would hide garbage.
        gc.collect()
        gc.freeze()
        self.send(event="ready")
        while True:
            line = os.read(self.commands, 256)
            if not line:
                return
            command = line.replace(b"!", b"").split()  # "!" only ends a batch early
            if command:
                self.advance(int(command[0]), float(command[1]))
                del line, command
                self.sample()

    def advance(self, steps: int, seconds: float) -> None:
        """Reads the clock once per chunk, as a step may be faster than reading it."""
        step, state = self.workload.step, self.state
        start = now = perf_counter()
        chunk, looked = 1, start
        while steps and now - start < seconds:
            chunk = min(chunk, steps)
            pending = self.pending = repeat(None, chunk)
            try:
                for _ in pending:
                    step(state)
            except BaseException:
                self.steps += chunk - pending.__length_hint__() - 1
                raise
            if self.forked:
                os._exit(0)
            self.steps += chunk
            steps -= chunk
            before, now = now, perf_counter()
            if now - before >= 0.001:
                chunk = chunk // 2 or 1
            elif chunk < _LONGEST_CHUNK:
                chunk *= 2
            if now - looked >= 0.001:
                looked = now
                if self.inbox.poll(0) or os.getpid() != self.pid:
                    break
        self.seconds += now - start

    def sample(self) -> None:
        # The type cache holds on to attribute names, and takes thousands of steps to fill.
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
        for _ in range(3):  # finalizers can free more
            if not gc.collect():
                break
        info = self.mallinfo()
        named = self.workload.counters(self.state) if hasattr(self.workload, "counters") else {}
        counters = {str(name): float(value) for name, value in named.items()}
        for name, value in counters.items():
            if value - value != 0:
                raise ValueError(f"the counter {name} is {value}; it must be a finite number")
        gpu = counters.pop("gpu_bytes", torch_gpu_bytes())
        self.send(
            event="sample",
            step=self.steps,
            seconds=self.seconds,
            heap=info.uordblks + info.hblkhd,
            arena=info.arena + info.hblkhd,
            gpu=None if gpu is None else int(gpu),
            counters=counters,
        )


def is_deferred(step: object) -> bool:
    flags = getattr(getattr(step, "__code__", None), "co_flags", 0)
    return bool(flags & 0x2A0)  # CO_GENERATOR, CO_COROUTINE, CO_ASYNC_GENERATOR


def torch_gpu_bytes() -> float | None:
    """PyTorch hands out GPU memory from a pool, so the driver's figure hides small leaks."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or not cuda.is_initialized():
        return None
    return float(sum(cuda.memory_allocated(index) for index in range(cuda.device_count())))


def load(path: str) -> types.ModuleType:
    """As a module importable by its name, which pickle and multiprocessing need."""
    folder, file = os.path.split(path)
    name = os.path.splitext(file)[0]
    module = types.ModuleType("workload" if name in sys.modules else name)
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, folder)
    sys.argv[:] = [path]
    with open(path, "rb") as source:
        exec(compile(source.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def describe(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    places = [f"  at {f.filename}:{f.lineno} in {f.name}" for f in frames[::-1][:4]]
    text = "".join(traceback.format_exception_only(type(error), error)).strip()
    return "\n".join([text if len(text) < 2000 else f"{text[:600]} ... {text[-1400:]}", *places])


def main() -> None:
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    probe = Probe()
    code = 0
    try:
        probe.serve(sys.argv[1])
    except BaseException as error:
        code = 1
        probe.send(event="error", message=describe(error), step=probe.steps)
    os._exit(code)  # leaked threads would block an orderly exit


if __name__ == "__main__":
    main()
