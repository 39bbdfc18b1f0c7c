"""Encode a long text never seen before with a BPE model that does not split on spaces."""

import itertools
import string

from tokenizers import Tokenizer, models


def setup():
    vocab = {c: i for i, c in enumerate(string.ascii_lowercase + string.digits + " ")}
    vocab["th"] = len(vocab)
    return Tokenizer(models.BPE(vocab, [("t", "h")])), itertools.count()


def step(state):
    tokenizer, numbers = state
    tokenizer.encode(
        f"ticket {next(numbers):08d} " + "the printer on the third floor is out of paper " * 40
    )
