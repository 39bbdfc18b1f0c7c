"""What a name resolved to the last time, for when it cannot be resolved now."""

from typing import TypeVar

import msgspec

from leakbench.catalog.lock import digest
from leakbench.environments.cache import Cache
from leakbench.files import write_atomic

Answer = TypeVar("Answer")


def keep(question: object, answer: object, cache: Cache) -> None:
    write_atomic(cache.downloads("answers") / digest(question), msgspec.json.encode(answer))


def recall(question: object, kind: type[Answer], cache: Cache) -> Answer | None:
    try:
        kept = (cache.downloads("answers") / digest(question)).read_bytes()
        return msgspec.json.decode(kept, type=kind)
    except (OSError, msgspec.DecodeError):
        return None
