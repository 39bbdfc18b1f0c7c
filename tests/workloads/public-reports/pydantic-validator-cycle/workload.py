"""Define a throwaway model class that has a field validator."""

from pydantic import BaseModel, field_validator


def setup():
    return None


def step(state):
    class Reading(BaseModel):
        level: int

        @field_validator("level")
        @classmethod
        def keep(cls, level):
            return level
