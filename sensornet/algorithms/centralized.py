from typing import Literal

from sensornet.algorithms.atc import Atc
from sensornet.network.links import Contact


class Centralized(Atc):
    """The ideal baseline: every node hears every other, and nothing is lost.

    x = mean_j adapt_j(x), with x of shape (..., L).
    """

    kind: Literal["centralized"] = "centralized"  # type: ignore[assignment]

    @property
    def contact(self) -> Contact:
        return "everyone"
