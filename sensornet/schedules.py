"""Step sizes, constant or decaying."""

from typing import Annotated

from pydantic import Field

from sensornet.model import ONE, ONE_OR_TABLE, TABLE, Model, Positive


class Decaying(Model):
    """The value `initial / n^decay` at step n."""

    initial: Positive
    """The value at step 1."""
    decay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """The exponent."""


Schedule = Annotated[Annotated[Positive, ONE] | Annotated[Decaying, TABLE], ONE_OR_TABLE]


def value_at(schedule: float | Decaying, step: int) -> float:
    if isinstance(schedule, float):
        return schedule
    return float(schedule.initial / step**schedule.decay)
