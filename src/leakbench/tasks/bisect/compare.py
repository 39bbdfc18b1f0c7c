"""When two measurements differ, and which end a third is like. Pure."""

import math

from leakbench.tasks.versions.attempt import Answer

APART = 5


def differ(one: Answer, other: Answer) -> bool:
    if (one.present, one.resource) != (other.present, other.resource):
        return True
    low, high = sorted((one.rate, other.rate))
    return high > 0 and high >= APART * low


def like_new(answer: Answer, old: Answer, new: Answer) -> bool | None:
    """For ends that differ. None when the growth of something else hides the answer."""
    if answer.present and answer.resource not in {e.resource for e in (old, new) if e.present}:
        return None
    if old.present and new.present and old.resource == new.resource:
        return (answer.rate >= math.sqrt(old.rate * new.rate)) == (new.rate > old.rate)
    growing = new if new.present else old
    # A far smaller leak is not the one being looked for.
    alike = answer.present and (answer.rate > growing.rate or not differ(answer, growing))
    return (alike and answer.resource == growing.resource) == new.present
