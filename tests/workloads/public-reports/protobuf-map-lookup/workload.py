"""Read one entry of a long-lived message's string-keyed map."""

from google.protobuf import struct_pb2


def setup():
    settings = struct_pb2.Struct()
    settings.update({"learning_rate": 0.01, "epochs": 5})
    return settings


def step(settings):
    return settings.fields["learning_rate"].number_value
