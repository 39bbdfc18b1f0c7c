"""Validate with a function that is not bound to the class."""

from pydantic import AfterValidator, BaseModel
from typing_extensions import Annotated
from workload import setup

__all__ = ["setup", "step"]


def keep(level):
    return level


def step(state):
    class Reading(BaseModel):
        level: Annotated[int, AfterValidator(keep)]
