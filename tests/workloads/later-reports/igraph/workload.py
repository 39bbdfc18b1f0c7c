"""Merge a weighted graph into a base graph with the same vertices."""

import random

import igraph

VERTICES = 100


def setup():
    rng = random.Random(0)
    links = [(rng.randrange(VERTICES), rng.randrange(VERTICES)) for _ in range(2000)]
    return links, [rng.random() for _ in links]


def step(state):
    links, weights = state
    base = igraph.Graph(n=VERTICES)
    update = igraph.Graph(n=VERTICES, edges=links, edge_attrs={"weight": weights})
    base.union(update)
