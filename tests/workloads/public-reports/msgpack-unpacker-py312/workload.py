"""Feed one message to a long-lived streaming decoder and drain it."""

import msgpack


def setup():
    return msgpack.Unpacker(), msgpack.packb([1, 2, 3])


def step(state):
    decoder, message = state
    decoder.feed(message)
    list(decoder)
