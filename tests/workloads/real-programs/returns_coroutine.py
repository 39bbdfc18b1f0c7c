"""10 kB a request; step hands back the handler's coroutine."""

SEEN = []


async def handle():
    SEEN.append(bytearray(10_000))


def setup():
    return None


def step(state):
    return handle()
