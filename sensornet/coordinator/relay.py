"""What the coordinator does for one trial under either clock. It carries, and never estimates."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import numpy as np

from sensornet.arrays import Array
from sensornet.coordinator.layout import conform
from sensornet.coordinator.roster import Roster
from sensornet.coordinator.session import Session
from sensornet.engines.recorder import Recorder
from sensornet.engines.reports import ReportTable
from sensornet.engines.sensors import SimulatedSensors
from sensornet.engines.setting import Setting
from sensornet.transport.protocol import Assignment, FrameError, Layout, Parcel, Post, Work


class Controls(NamedTuple):
    """The coordinator, as a relay sees it."""

    roster: Roster
    layouts: list[Layout]
    truth_known: bool
    is_paused: Callable[[], bool]
    proceed: Callable[[], Awaitable[None]]
    """Waits while the run is paused or nobody is up."""
    on_seated: Callable[[Session], None]


class Seat:
    """A session's place in a trial."""

    def __init__(self, setting: Setting, session: Session, controls: Controls) -> None:
        self.session, self.nodes = session, np.array(session.nodes)
        wiring = setting.wiring
        self.links, own = wiring.by_link(self.nodes)
        self.assignment: Assignment | None = Assignment(
            trial=setting.trials[0],
            nodes=session.nodes,
            links=np.column_stack([wiring.senders[self.links], wiring.receivers[self.links]]),
            weights=None if own.weights is None else own.weights.tolist(),
            layouts=controls.layouts,
            truth_known=controls.truth_known,
        )
        """None once it has been sent."""
        self.exhausted = False
        self.sensors: SimulatedSensors | None = None
        """For a host that has its readings supplied."""


class Relay(ABC):
    recorder: Recorder
    reports: ReportTable

    def __init__(self, setting: Setting, controls: Controls) -> None:
        self._setting, self._controls = setting, controls
        self._seats: dict[Session, Seat] = {}
        self._roster_changes = -1
        self.step = 0

    @abstractmethod
    async def run(self) -> None: ...

    def lose(self, session: Session) -> None:
        self._seats.pop(session, None)

    @property
    def _is_over(self) -> bool:
        """Whether every algorithm has overflowed, or every sensor has run out of readings."""
        seats = self._seats.values()
        return not self.recorder.active or (bool(seats) and all(s.exhausted for s in seats))

    def _seat_newcomers(self) -> list[Seat]:
        roster = self._controls.roster
        if roster.changes == self._roster_changes:
            return []
        self._roster_changes = roster.changes
        roster.share_out(afresh=False)
        newcomers = [s for s in roster.sessions.values() if s.nodes and s not in self._seats]
        for session in newcomers:
            self._seats[session] = Seat(self._setting, session, self._controls)
            self._controls.on_seated(session)
        return [self._seats[session] for session in newcomers]

    def _checked(self, post: Post, rows: int, link_rows: int) -> dict[int, Work]:
        """The post's work by algorithm, in its proper form."""
        layouts, checked = self._controls.layouts, {}
        for key, work in post.work.items():
            if not (key.isdecimal() and len(key) < 9 and int(key) < len(layouts)):
                raise FrameError(f"work: algorithms are numbered from 0 to {len(layouts) - 1}")
            layout = layouts[int(key)]
            try:
                for blocks, parts in ((work.message, layout.message), (work.report, layout.report)):
                    if blocks is not None:
                        blocks.update(conform(blocks, parts, rows, link_rows))
            except FrameError as error:
                raise FrameError(f"work.{key}: {error}") from None
            checked[int(key)] = work
        return checked


def parcel(heard: Array, sources: Array, parts: dict[str, Array], weights: Array | None) -> Parcel:
    """For some links: each row that they carry, once, and nothing that was lost."""
    carried = sources[heard]
    is_used = np.zeros(int(carried.max(initial=0)) + 1, bool)
    is_used[carried] = True
    used = is_used.nonzero()[0]
    places = np.where(heard, used.searchsorted(sources), -1).astype(np.int32)
    made = Parcel(parts={name: rows[used] for name, rows in parts.items()}, sources=places[None])
    if weights is not None:
        made.weights = weights.tolist()
    return made
