"""Cut a random square out of each image of a batch, with XLA's auto-clustering on."""

import tensorflow as tf
import tensorflow_addons as tfa

BATCH = 16


def build(size, jit=True):
    tf.config.optimizer.set_jit(jit)
    tf.random.set_seed(0)
    images = tf.ones([BATCH, size, size, 3])

    @tf.function
    def augment(images):
        half = tf.random.uniform([], 1, size // 4, tf.int32)
        centres = half + tf.random.uniform([BATCH, 2], 0, size - 2 * half, tf.int32)
        return tfa.image.cutout(images, tf.stack([2 * half, 2 * half]), offset=centres)

    return augment, images


def setup():
    return build(size=64)


def step(state):
    augment, images = state
    augment(images)


def counters(state):
    # Tells a growing XLA cache from a function that is traced again and again.
    augment, _ = state
    count = getattr(augment, "experimental_get_tracing_count", None) or augment._get_tracing_count
    return {"traced_graphs": count()}
