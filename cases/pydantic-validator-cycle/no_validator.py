"""Define a throwaway model class with no validator."""

from pydantic import BaseModel
from workload import setup

__all__ = ["setup", "step"]


def step(state):
    class Reading(BaseModel):
        level: int
