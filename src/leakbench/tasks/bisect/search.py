"""The search, over any history. Pure: it only asks which end a version is like."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

# Each version after OLD, in an order that has parents first. A parent that is not a key is OLD,
# or older than it.
Parents = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Boundary:
    """The change is in one of `suspects`. The last is like NEW; the others gave no answer."""

    suspects: list[str]
    unchanged: list[str]  # their parents that were measured, and are like OLD


def search(parents: Parents, old: str, new: str, changed: Callable[[str], bool | None]) -> Boundary:
    """`changed` says whether a version is like `new`, or None. It is asked once per version.

    Nothing is concluded from inference alone: every parent of the boundary is measured.
    """
    known: dict[str, bool | None] = {old: False, new: True}
    after_old = _descendants(parents, [old])
    # Branches that left before OLD can be like NEW for a reason that OLD no longer has.
    set_aside: set[str] = set()
    while True:
        head = next(v for v in parents if known.get(v) and v not in set_aside)
        later = _descendants(parents, [head])
        cleared = _ancestors(parents, (v for v in known if known[v] is False and v not in later))
        left = _ancestors(parents, [head]) - cleared - set_aside
        suspects = [version for version in parents if version in left]
        edge = list(dict.fromkeys(p for v in suspects for p in parents[v] if p not in left))
        unasked = (version for version in edge if version not in known and version not in set_aside)
        if version := _best_split(parents, suspects, known) or next(unasked, None):
            known[version] = changed(version)
            continue
        doubtful = [v for v in edge if v not in set_aside and known[v] is not False]
        if head not in after_old and any(version not in parents for version in doubtful):
            set_aside |= _descendants(parents, left) - after_old
            continue
        unanswered = [version for version in doubtful if version in parents]
        return Boundary([*unanswered, *suspects], [v for v in edge if known.get(v) is False])


def _best_split(
    parents: Parents, suspects: Sequence[str], known: Mapping[str, bool | None]
) -> str | None:
    """The middle; or, as broken versions come in runs, the middle of what lies between them."""
    places = _places(parents, suspects)
    taken = {0, *(places[version] for version in suspects if version in known)}
    return max(
        (version for version in suspects if version not in known),
        key=lambda version: min(abs(places[version] - place) for place in taken),
        default=None,
    )


def _places(parents: Parents, suspects: Sequence[str]) -> dict[str, int]:
    """How many suspects would be left if this one were like NEW."""
    # Sets of ancestors as bits, each dropped after its last child, to cope with long histories.
    children = Counter(parent for version in suspects for parent in parents[version])
    reach: dict[str, int] = {}
    places = {}
    for index, version in enumerate(suspects):
        bits = 1 << index
        for parent in parents[version]:
            bits |= reach.get(parent, 0)
            children[parent] -= 1
            if not children[parent]:
                reach.pop(parent, None)
        reach[version], places[version] = bits, bits.bit_count()
    return places


def _ancestors(parents: Parents, versions: Iterable[str]) -> set[str]:
    """With `versions` themselves, and only those in the range."""
    found = set(versions)
    for version in reversed(list(parents)):
        if version in found:
            found.update(parents[version])
    return found & parents.keys()


def _descendants(parents: Parents, versions: Iterable[str]) -> set[str]:
    found = set(versions)
    for version, before in parents.items():
        if not found.isdisjoint(before):
            found.add(version)
    return found
