"""The `linear` problem's table."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sensornet import metrics
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.model import (
    LIST,
    ONE,
    ONE_OR_LIST,
    Count,
    Model,
    NonNegative,
    Number,
    OneOrList,
    Probability,
    per_node,
)
from sensornet.problems.base import Problem, World
from sensornet.problems.linear_world import Epoch, LinearWorld
from sensornet.problems.masks import draw_masks
from sensornet.problems.regression import Regression
from sensornet.problems.transforms import Domain, transform
from sensornet.randomness import stream

MAX_LENGTH = 100_000

Vector = Annotated[list[Number], Field(min_length=1, max_length=MAX_LENGTH)]
Masks = list[list[Probability]]
_Random = Annotated[Literal["random"], ONE]


class Change(Model):
    """A new target, new masks or both, from a given step on."""

    step: Count
    """The first step that is measured with the new values."""
    target: Annotated[_Random | Annotated[Vector, LIST], ONE_OR_LIST] | None = None
    """`"random"` for a fresh draw, or the new target."""
    masks: Annotated[_Random | Annotated[Masks, LIST], ONE_OR_LIST] | None = None
    """`"random"` for a fresh draw, or the new masks."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target is None and self.masks is None:
            raise ValueError('changes nothing; add target = "random" or masks = "random"')
        return self


class Linear(Problem):
    """Each node measures a noisy projection of the part of the target that it can see.

    Node i draws a white Gaussian regressor a and measures d = a.(T' D_i T w) + noise, where w is
    the target, T the domain's orthonormal transform and D_i the node's diagonal mask.
    """

    kind: Literal["linear"] = "linear"
    length: Annotated[Count, Field(le=MAX_LENGTH)] | None = None
    """The number of taps, L. It may be left out if `target` is given."""
    noise_std: OneOrList[NonNegative] = 0.1
    """The deviation of the measurement noise: one number, or one per node."""
    regressor_std: OneOrList[NonNegative] = 1.0
    """The deviation of a regressor's entries: one number, or one per node."""
    domain: Domain = "time"
    """The domain in which nodes see only part of the target."""
    observability: OneOrList[Probability] = 1.0
    """The chance that a node sees a component: one number, or one per node."""
    attenuation: Annotated[list[Probability], Field(min_length=2, max_length=2)] | None = None
    """`[low, high]`: what a node sees is scaled by gains drawn uniformly from this range."""
    ensure_coverage: bool = True
    """Redraw a component's mask until some node sees it."""
    masks: Masks | None = None
    """The gains themselves, a row of L per node, in place of a random draw."""
    target: Vector | None = None
    """The target in the time domain. By default it is drawn afresh in each trial."""
    target_std: NonNegative = 1.0
    """The deviation of a random target's normal entries."""
    sparsity: Probability = 0.0
    """The share of a random target's components, in `domain`, that are zero."""
    changes: list[Change] = Field(default=[], max_length=1000)
    """Changes during the run, each a `[[problem.changes]]` table."""

    provides = Regression
    metrics = (
        metrics.MSD,
        metrics.LOCAL_MSD,
        metrics.DISAGREEMENT,
        metrics.PRECISION,
        metrics.RECALL,
        metrics.THRESHOLD,
    )

    @property
    def dimension(self) -> int:
        return self.length or len(self.target or [])

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.dimension:
            raise SettingError("length", "missing; give the number of taps, or a target")
        for key, target in self._given("target"):
            if len(target) != self.dimension:
                raise SettingError(key, f"has {len(target)} entries; give {self.dimension}")
        if self.attenuation and not 0 < self.attenuation[0] <= self.attenuation[1]:
            raise SettingError("attenuation", "must be [low, high] with 0 < low <= high <= 1")
        if not np.any(self.observability):
            raise SettingError("observability", "is 0, so no node sees anything; raise it")
        return self

    def _given(self, name: str) -> list[tuple[str, list[Any]]]:
        """Every list given for `target` or `masks`, with its key."""
        values = {f"changes.{n}.{name}": getattr(c, name) for n, c in enumerate(self.changes)}
        values = {name: getattr(self, name), **values}
        return [(key, value) for key, value in values.items() if isinstance(value, list)]

    def check_size(self, nodes: int) -> None:
        for key in ("noise_std", "regressor_std", "observability"):
            per_node(key, getattr(self, key), nodes)
        for key, masks in self._given("masks"):
            if len(masks) != nodes or any(len(row) != self.dimension for row in masks):
                raise SettingError(key, f"must have {nodes} rows of {self.dimension} gains")
            unseen = np.flatnonzero(~np.array(masks).any(axis=0))
            if len(unseen) == self.dimension:
                raise SettingError(key, "is all 0, so no node sees anything; add a gain")
            if len(unseen) and self.ensure_coverage:
                raise SettingError(
                    key,
                    f"no node sees component {unseen[0]}; give it a gain, or set "
                    "ensure_coverage = false",
                )

    def describe(self) -> str:
        seen = np.mean(np.array(self.masks) > 0 if self.masks else self.observability)
        domain = "DCT" if self.domain == "dct" else "time"
        return f"linear, {self.dimension} taps, nodes see {seen:.0%} in the {domain} domain"

    def warnings(self, nodes: int, steps: int) -> list[str]:
        found = [
            f"the change at step {change.step} never happens in {steps} steps"
            for change in self.changes
            if change.step > steps
        ]
        if self.masks:
            unseen = float((~np.array(self.masks).any(axis=0)).sum())
        else:
            missed = np.prod(1 - per_node("observability", self.observability, nodes))
            unseen = 0.0 if self.ensure_coverage else float(missed) * self.dimension
        if unseen >= 0.001:
            found.append(
                f"unobservable: on average no node sees {unseen:.3g} of the {self.dimension} "
                "components, which puts a floor under the MSD"
            )
        return found

    def draw(self, seed: int, trials: Sequence[int], nodes: int) -> World:
        start = Change.model_construct(
            step=1, target=self.target or "random", masks=self.masks or "random"
        )
        targets = [stream(seed, trial, "target") for trial in trials]
        masks = [stream(seed, trial, "masks") for trial in trials]
        epochs: list[Epoch] = []
        for change in [start, *sorted(self.changes, key=lambda change: change.step)]:
            target, gains, redrawn = epochs[-1][1:] if epochs else (np.empty(0), np.empty(0), 0.0)
            if change.target is not None:
                target = np.stack([self._draw_target(change.target, rng) for rng in targets])
            if change.masks is not None:
                drawn = [self._draw_gains(change.masks, nodes, rng) for rng in masks]
                gains = np.stack([gains for gains, _ in drawn])
                redrawn = float(np.mean([redrawn for _, redrawn in drawn]))
            epochs.append(Epoch(change.step, target, gains, redrawn))
        return LinearWorld(
            seed,
            trials,
            epochs,
            self.domain,
            per_node("regressor_std", self.regressor_std, nodes),
            per_node("noise_std", self.noise_std, nodes),
        )

    def _draw_target(self, given: list[float] | str, rng: np.random.Generator) -> Array:
        """Shape (1, L), in the transform domain."""
        if isinstance(given, list):
            target = transform(np.array([given]), self.domain)
            # The transform's rounding must not count as support.
            tiny = abs(target) < 1e-14 * abs(target).max()
            return target if self.domain == "time" else np.where(tiny, 0.0, target)
        target = self.target_std * rng.standard_normal((1, self.dimension))
        target[0, rng.permutation(self.dimension)[: round(self.sparsity * self.dimension)]] = 0
        return target

    def _draw_gains(
        self, given: Masks | str, nodes: int, rng: np.random.Generator
    ) -> tuple[Array, int]:
        """Shape (node, L), and how many components had to be redrawn."""
        if isinstance(given, list):
            return np.array(given), 0
        chance = per_node("observability", self.observability, nodes)
        seen, redrawn = draw_masks(chance, self.dimension, self.ensure_coverage, rng)
        low, high = self.attenuation or (1.0, 1.0)
        return seen * rng.uniform(low, high, seen.shape), redrawn
