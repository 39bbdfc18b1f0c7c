"""The adaptive schedule and the rule together, on simulated workloads."""

import math
import random

import pytest
from simulation import simulate

FAST, SLOW = 1e-5, 0.02


def noisy(rate, size):
    rng = random.Random(0)
    return lambda n: rate * n + rng.uniform(0, size)


@pytest.mark.parametrize(
    ("heap", "seconds", "rate"),
    [
        pytest.param(lambda n: 32 * n, FAST, 32, id="tiny"),
        pytest.param(lambda n: 32 * n, 1, 32, id="tiny, at a second a step"),
        pytest.param(lambda n: 256 * max(0, n - 150_000), FAST, 256, id="late"),
        pytest.param(lambda n: 65536 * (n // 40_000), FAST, 1.64, id="rare"),
        pytest.param(lambda n: 32 * n + 4096 * min(n, 100_000), FAST, 32, id="on a cache"),
        pytest.param(lambda n: 64 * n + 1000 * (n % 5000), FAST, 64, id="under a sawtooth"),
        pytest.param(noisy(32, 4e6), FAST, 32, id="under noise"),
        pytest.param(noisy(2000, 1.5e6), SLOW, 2000, id="under noise half its size"),
    ],
)
def test_leaks_are_found_with_their_rate(heap, seconds, rate):
    finding, _ = simulate(heap, seconds)
    assert finding.verdict == "growing"
    assert finding.growth.rate == pytest.approx(rate, rel=0.1)


@pytest.mark.parametrize(
    ("heap", "seconds"),
    [
        pytest.param(lambda n: 500 * min(n, 200_000), FAST, id="large cache"),
        pytest.param(lambda n: 6000 * min(n, 10_000), 0.001, id="cache with slower steps"),
        pytest.param(lambda n: 6000 * min(n, 1000), SLOW, id="cache full late in the budget"),
        pytest.param(lambda n: 500 * min(9000, max(0, n - 245_000)), FAST, id="late cache"),
        pytest.param(lambda n: 500 * int(-1e5 * math.expm1(-n / 1e5)), FAST, id="slowing cache"),
        pytest.param(lambda n: 256 * (n % 200_000), FAST, id="long sawtooth"),
        pytest.param(noisy(0, 1e6), FAST, id="noise"),
    ],
)
def test_what_is_bounded_is_followed_until_it_levels(heap, seconds):
    assert simulate(heap, seconds)[0].verdict in ("flat", "plateau")


def test_growth_that_may_yet_level_off_takes_the_budget_and_stays_open():
    finding, run = simulate(lambda n: -1e9 * math.expm1(-n / 600), SLOW)
    assert finding.verdict == "inconclusive"
    assert run.samples[-1].seconds > 28


@pytest.mark.parametrize("rate", [0, 100])
def test_a_clear_answer_leaves_most_of_the_budget(rate):
    assert simulate(lambda n: rate * n, 1e-6)[1].samples[-1].seconds < 6


@pytest.mark.parametrize(
    ("lost", "fields", "early"),
    [(1, {}, True), (0.5, {}, False), (0, {}, False), (1, {"collector_off": True}, False)],
)
def test_growth_takes_the_whole_budget_unless_it_is_lost(lost, fields, early):
    finding, run = simulate(lambda n: 1000 * n, 0.001, lost=lost, **fields)
    assert finding.verdict == "growing"
    assert run.samples[-1].elapsed < 3 if early else run.samples[-1].elapsed > 29


@pytest.mark.parametrize("rate", [1e4, 1e6, 2e7, 4e7])
def test_a_fast_leak_is_judged_before_the_cap(rate):
    finding, run = simulate(lambda n: rate * n, FAST, max_memory=3e8)
    assert (run.status, finding.verdict) == ("ok", "growing")


@pytest.mark.parametrize("seconds", [2e-7, 5e-7, 1e-6, 3e-6])
@pytest.mark.parametrize("cap", [1e8, 3e8, 4e9])
def test_a_buffer_is_judged_before_it_doubles_past_the_cap(seconds, cap):
    finding, run = simulate(lambda n: 64 * 2 ** n.bit_length(), seconds, max_memory=cap)
    assert (run.status, finding.verdict) == ("ok", "growing")


def test_a_warm_up_near_the_cap_is_not_taken_for_a_leak():
    assert simulate(lambda n: 9e7 * min(n, 3), FAST, max_memory=3e8)[0].verdict == "plateau"


def test_billions_of_steps_leave_a_short_trace():
    _, run = simulate(lambda n: 0, 5e-8, budget=3600)
    assert run.steps > 10**9
    assert len(run.samples) < 1000
