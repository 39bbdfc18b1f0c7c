"""The commits that brought or fixed a case's problem: measured ones, and else those it cites."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from leakbench.results.account import Account, Track

Change = Literal["introduced", "reduced", "fixed"]


class Culprit(Struct, frozen=True, kw_only=True):
    """The fields are keys of `--json`."""

    change: Change
    measured: bool
    commit: str | None = None
    subject: str | None = None
    # Those just before it that gave no answer: the change may be in one of them instead.
    unanswered: list[str] = []
    machines: list[str] = []
    link: str | None = None
    release: str | None = None  # the first that holds what `link` leads to, as the case cites it


def culprits(account: Account) -> list[Culprit]:
    spec = account.case.spec
    cited: list[tuple[Change, str, str | None]] = [
        ("introduced", spec.introduced_by, None),
        ("fixed", spec.fixed_by, spec.fix_released_in or None),
    ]
    found = []
    for change, link, release in cited:
        measured = [one for track in account.boundaries for one in _measured(track, change, link)]
        found += [replace(one, release=release) if one.link else one for one in measured]
        if link and not any(one.link for one in measured):
            only_reduced = change == "fixed" and account.state == "reduced"
            did: Change = "reduced" if only_reduced else change
            found.append(Culprit(change=did, measured=False, link=link, release=release))
    return found


def _measured(track: Track, change: Change, link: str) -> list[Culprit]:
    ends = (
        (span.introduced if change == "introduced" else span.fixed, span) for span in track.spans
    )
    return [
        Culprit(
            change="reduced" if cell.remains else change,
            measured=True,
            commit=cell.pin.commit,
            subject=cell.pin.subject,
            unanswered=span.unmeasured,
            machines=track.machines,
            link=link if _leads_to(link, name, cell.pin.subject or "") else None,
        )
        for name, span in ends
        if name and (cell := track.cell(name))
    ]


def _leads_to(link: str, commit: str, subject: str) -> bool:
    """To the commit itself, or to the pull request that was squashed into it."""
    squashed = re.search(r"\(#(\d+)\)$", subject)
    return f"/{commit}" in link or bool(squashed and link.endswith(f"/pull/{squashed[1]}"))
