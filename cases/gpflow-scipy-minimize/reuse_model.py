"""Keep one model and one optimizer, and assign each window to the model's data."""

import gpflow
import tensorflow as tf
import workload

counters = workload.counters


def setup():
    random = workload.setup()
    data = tuple(tf.Variable(part, trainable=False) for part in workload.window(random))
    return random, data, workload.model_of(data), gpflow.optimizers.Scipy()


def step(state):
    random, data, model, optimizer = state
    for variable, part in zip(data, workload.window(random)):
        variable.assign(part)
    for parameter in model.trainable_parameters:
        parameter.assign(1.0)
    workload.fit(model, optimizer)
