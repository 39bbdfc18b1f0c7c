"""Seeded series that are noisy but do not grow, on which `growing` is a false alarm."""

import collections
import math
import random
from collections.abc import Callable, Iterator

from leakbench.verdict.series import Verdict, judge

Shape = Callable[[random.Random, list[int]], list[float]]


def _gaussian(rng: random.Random, steps: list[int]) -> list[float]:
    return [rng.gauss(0, 1) for _ in steps]


def _heavy_tails(rng: random.Random, steps: list[int]) -> list[float]:
    return [rng.paretovariate(1.2) for _ in steps]


def _spikes(rng: random.Random, steps: list[int]) -> list[float]:
    share = rng.uniform(0.02, 0.9)
    return [50 * (rng.random() < share) + rng.random() for _ in steps]


def _sawtooth(rng: random.Random, steps: list[int]) -> list[float]:
    period = rng.uniform(2, steps[-1] / 2)
    return [step / period % 1 for step in steps]


def _wave(rng: random.Random, steps: list[int]) -> list[float]:
    period, phase = rng.uniform(2, steps[-1]), rng.uniform(0, math.tau)
    return [math.sin(math.tau * step / period + phase) + rng.gauss(0, 0.1) for step in steps]


def _correlated(rng: random.Random, steps: list[int]) -> list[float]:
    memory, values = rng.uniform(0.5, 0.95), [0.0]
    for _ in steps[1:]:
        values.append(memory * values[-1] + rng.gauss(0, 1))
    return values


def _jumps(rng: random.Random, steps: list[int]) -> list[float]:
    jumps = [(rng.uniform(0, steps[-1]), rng.uniform(5, 50)) for _ in range(rng.randint(1, 2))]
    return [sum(size for at, size in jumps if step > at) + rng.random() for step in steps]


def _warm_up(rng: random.Random, steps: list[int]) -> list[float]:
    length = rng.uniform(0.01, 0.25) * steps[-1]
    return [100 * -math.expm1(-step / length) + rng.gauss(0, 1) for step in steps]


SHAPES: dict[str, Shape] = {
    shape.__name__.strip("_"): shape
    for shape in (_gaussian, _heavy_tails, _spikes, _sawtooth, _wave, _correlated, _jumps, _warm_up)
}


def sample_steps(rng: random.Random) -> list[int]:
    """Evenly spaced, as in a case, or ever wider apart, as in a check."""
    if rng.random() < 0.5:
        stride = rng.choice([1, 7, 50, 600])
        return [stride * index for index in range(rng.randint(25, 40))]
    steps, least = [0], rng.choice([1, 30, 1000])
    for _ in range(rng.randint(60, 250)):
        steps.append(steps[-1] + math.ceil(max(least, steps[-1] / 64) * rng.uniform(0.6, 1.4)))
    return steps


def flat_traces(count: int, seed: int = 0) -> Iterator[tuple[str, list[int], list[float]]]:
    rng = random.Random(seed)
    names = list(SHAPES)
    for index in range(count):
        name, steps, size = names[index % len(names)], sample_steps(rng), 10 ** rng.uniform(2, 7)
        yield name, steps, [1e9 + round(size * value) for value in SHAPES[name](rng, steps)]


def verdicts(count: int = 1000, seed: int = 0) -> collections.Counter[Verdict]:
    return collections.Counter(
        judge(steps, values).verdict for _, steps, values in flat_traces(count, seed)
    )
