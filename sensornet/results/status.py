"""The state of a run, as the dashboard, the HTTP API and `summary.json` all show it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from sensornet.core.wall_time import local_time
from sensornet.metrics import Metric
from sensornet.results.intervals import Measured

FORMAT = 1

State = Literal["waiting", "running", "paused", "finished", "diverged", "interrupted", "failed"]
Health = Literal["awaited", "up", "slow", "stale", "down"]

# A support map's cell is 2 * (observed) + (claimed).
UNSEEN, FALSE_ALARM, MISS, HIT = range(4)


class Public(BaseModel):
    """A model that leaves out what does not apply, and never holds NaN or infinity."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class AlgorithmSummary(Public):
    """One algorithm's figures. Each of the problem's metrics is a further key, such as `msd_db`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | list[float] | list[list[float]]] = Field(init=False)

    status: State
    kind: str
    settling_step: int | None = None
    """The first step at which the leading metric is within 3 dB of its final level."""
    settling_step_interval: list[int] | None = None
    diverged_at: int | None = None
    converged: bool | None = None
    """For iterations such as Sinkhorn: whether the run ended close enough to its answer."""
    cause: str | None = None
    """The likely cause of divergence, or of not converging."""
    messages_sent: int = 0
    messages_delivered: int = 0
    messages_lost: int = 0
    """Dropped by the scenario's `links.drop`."""
    messages_saved: int = 0
    """Never sent, because the link was silent."""
    messages_missed: int = 0
    """Lost for real, because a node was down."""
    bytes_sent: int = 0
    """The messages' arrays, without any transport's overhead."""
    bytes_sent_interval: list[int] | None = None
    estimate: list[float] | None = None
    """The last estimate in the target's own domain, averaged over nodes and trials."""
    estimate_trial: int | None = None
    """If the trials ended at different points: the one trial, from 0, that `estimate` is from."""
    suspect_nodes: list[int] | None = None
    """The nodes that believe their own sensors to be faulty, now and in the first trial."""

    def figure(self, metric: Metric) -> float | None:
        value = self.__pydantic_extra__.get(metric.key)
        return value if isinstance(value, float) else None

    def with_interval(self, key: str) -> Measured | None:
        """The figure under this key of the summary, such as `msd_db`."""
        value = getattr(self, key, None)
        if not isinstance(value, int | float):
            return None
        return Measured(value, *(getattr(self, f"{key}_interval", None) or ()))

    def row(self) -> dict[str, Any]:
        """Every figure that is one value, with the ends of its interval as `_low` and `_high`."""
        row: dict[str, Any] = {}
        for key, value in self.plain().items():
            if key.endswith("_interval"):
                row |= Measured(0, *value).ends_as(key.removesuffix("_interval"))
            elif not isinstance(value, list):
                row[key] = value
        return row


class Fault(Public):
    """Something that really happened to remote nodes."""

    trial: int
    step: int
    nodes: str
    """Such as `0-4,7`."""
    event: Literal["down", "rejoined"]
    reason: str | None = None
    time: float | None = None
    """In a live run: when it happened, as a Unix time."""


class Summary(Public):
    """A run's figures. Metrics average the last tenth of the steps done; counts are per trial."""

    format: int = FORMAT
    name: str
    setup: str
    status: State
    engine: str
    steps: int
    trials: int
    steps_done: int
    trials_done: int
    """How many trials the figures average."""
    seconds: float
    error: str | None = None
    warnings: list[str] = []
    """Why the figures may not be what was meant, a line each."""
    metrics: list[Metric]
    """The problem's metrics. Algorithms are compared by the first."""
    problem: dict[str, float]
    """Facts about the draw, averaged over trials."""
    algorithms: dict[str, AlgorithmSummary]
    versions: dict[str, str]
    transport: str | None = None
    """For a run on sockets: `websocket`, `http` or both."""
    disturbed: bool = False
    """Whether real faults made the numbers differ from the simulation's."""
    faults: list[Fault] | None = None
    frames_refused: int | None = None
    started: float | None = None
    """Only for a live run: when it began, as a Unix time. Its steps are all the nodes' readings."""
    lines_skipped: int | None = None
    """In a live run: how many of the sensors' lines could not be used."""

    def disturbance(self) -> str | None:
        """The real faults, in a line each."""
        if not self.disturbed:
            return None
        faults = self.faults or []
        lines = []
        for fault in faults[:10]:
            trial = f"trial {fault.trial}, " if self.trials > 1 else ""
            reason = f" ({fault.reason})" if fault.reason else ""
            when = local_time(fault.time) if fault.time else f"{trial}step {fault.step:,}"
            lines.append(f"  {when}: nodes {fault.nodes} {fault.event}{reason}")
        if len(faults) > 10:
            lines.append("  and more, listed in summary.json")
        return "\n".join(["Disturbed by real faults:", *lines])


class History(Public):
    """One algorithm's curves, thinned for display, by their keys in the summary."""

    steps: list[int]
    curves: dict[str, list[float]]
    times: list[float] | None = None
    """In a live run: the Unix time of each point. The curves then cover a recent window."""


class NodeStatus(Public):
    id: int
    health: Health
    via: str | None = None
    """`local`, `websocket` or `http`."""
    name: str | None = None
    """Its id in the scenario's files."""
    position: tuple[float, float] | None = None
    neighbours: list[int] | None = None
    """The nodes that send to it. Left out for a network of more than 2,000 links."""
    direct: list[int] | None = None
    """In a live run: the nodes to which it has a direct link. Its other links are relayed."""
    time: str | None = None
    """In a live run: when its latest `reading` was taken."""
    reading: float | None = None
    readings: int | None = None
    """How many it has used."""
    lines_skipped: int | None = None
    trouble: str | None = None
    """Why its sensor's lines are of no use, while that is so."""
    algorithms: dict[str, dict[str, float]] | None = None
    """Per algorithm, this node's own metrics: the latest, or in the last tenth their mean.

    In a live run they are recent means, and `prediction` is that of the latest reading.
    """


class Status(Summary):
    """The summary so far, and what a live view needs besides."""

    step: int
    progress: float
    """The share of all the work that is done."""
    nodes: list[NodeStatus] | None = None
    history: dict[str, History] | None = None
    support: dict[str, list[Annotated[str, Field(pattern="^[0-3]+$")]]] | None = None
    """Per algorithm, a string per node with a digit per component, from the first trial.

    0: not observed; 1: false alarm; 2: miss; 3: hit.
    """


class Estimate(Public):
    """One node's latest answer for one algorithm. A finite run gives no time or reading."""

    time: str | None = None
    node: int
    algorithm: str
    reading: float | None = None
    prediction: float | None = None
    """Made before the reading was used; None until the regressor is complete."""
    estimate: list[float]
    """The weights on the regressor, after the reading was used."""
