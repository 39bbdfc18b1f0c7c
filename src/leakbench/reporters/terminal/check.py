"""What `check` prints."""

import shlex
from pathlib import Path

from rich.text import Text

from leakbench.reporters.terminal.console import out
from leakbench.reporters.terminal.plot import plot
from leakbench.trace import Run
from leakbench.units import format_bytes, format_quantity
from leakbench.verdict.finding import Channel, Finding, channel_series, find, resident_only

_STYLES = {"growing": "bold red", "inconclusive": "bold yellow"}
_NAMES: dict[Channel, tuple[str, str]] = {
    "memory": ("live memory", "bytes"),
    "addresses": ("mapped address space", "bytes"),
    "gpu": ("GPU memory", "bytes"),
    "fds": ("open descriptors", ""),
    "threads": ("threads and processes", ""),
}
_PARTS = {
    "heap": "malloc and Python objects",
    "mapped": "mappings outside malloc",
    "files": "in-memory files",
    "children": "child processes",
}


def print_check(file: Path, run: Run, budget: float) -> None:
    finding = find(run)
    if finding is None or (run.status != "ok" and finding.verdict != "growing"):
        return
    style = _STYLES.get(finding.verdict, "bold green")
    headline = Text.assemble((finding.verdict, style), f": {_headline(finding, run)}")
    out.print(headline, soft_wrap=True)
    for line in ["", *_plot(finding, run), "", *_details(finding, run, file, budget)]:
        out.print(f"  {line}".rstrip(), soft_wrap=True)


def _headline(finding: Finding, run: Run) -> str:
    growth, steps = finding.growth, run.samples[-1].step
    name, unit = _NAMES[finding.channel]
    if growth.verdict == "growing":
        pace = "more slowly than before, " if growth.slowing else ""
        rate = format_quantity(growth.rate, unit)
        return f"{name} up {rate} per step, {pace}still at step {steps:,}"
    if growth.verdict == "inconclusive":
        question = "levels off" if growth.slowing else "keeps growing"
        subject = name if unit else f"the number of {name}"
        return f"{steps:,} steps did not show whether {subject} {question}"
    bound = format_bytes(max(growth.high, 0.001))
    level = f"no growth above {bound} per step from step {growth.since:,} to {steps:,}"
    if growth.verdict == "flat":
        return level
    return (
        f"{name} rose by {format_bytes(run.samples[-1].live - run.samples[0].live)}, then {level}"
    )


def _plot(finding: Finding, run: Run) -> list[str]:
    steps, values = channel_series(run.samples, finding.channel)
    unit = _NAMES[finding.channel][1]
    return plot(
        steps,
        [value - values[0] for value in values],
        lambda value: ("+" if value >= 0 else "") + format_quantity(value, unit),
        least_range=10_000 if unit and finding.verdict != "growing" else 4,
        width=min(72, out.width - 2),
        ascii_only=not out.encoding.startswith("utf"),
    )


def _details(finding: Finding, run: Run, file: Path, budget: float) -> list[str]:
    growth, last = finding.growth, run.samples[-1]
    unit = _NAMES[finding.channel][1]
    rate, low, high = (format_quantity(v, unit) for v in (growth.rate, growth.low, growth.high))
    used = [sample for sample in run.samples if sample.step >= growth.since]
    lines = [
        f"rate   {rate} per step (spread {low} to {high})",
        f"from   {len(used)} samples over steps {growth.since:,} to {last.step:,}",
        f"run    {last.seconds:.1f} s in steps, peak RSS {format_bytes(run.peak or 0)}",
    ]
    if growth.verdict == "growing":
        if finding.channel == "memory":
            part = max(_PARTS, key=lambda part: getattr(last, part) - getattr(used[0], part))
            lines.append(f"where  {_PARTS[part]}")
        lines.append(f"next   leakbench explain {shlex.quote(str(file))}, with the same options")
    elif growth.verdict == "inconclusive":
        lines.append(f"next   look further with --budget {4 * budget:g}, or make the step cheaper")
    elif excess := resident_only(run.samples):
        lines.append(
            f"note   RSS grew by {format_bytes(excess)} more than live bytes did: fragmentation,"
            " or pages touched for the first time. That is not a leak."
        )
    return lines
