"""The coordinator's side of lock-step: one order and one post for each host in each round."""

import asyncio
from functools import partial

import numpy as np

from sensornet.arrays import Array
from sensornet.coordinator.layout import message_from_wire, report_from_wire
from sensornet.coordinator.relay import Controls, Relay, Seat, parcel
from sensornet.coordinator.session import Session
from sensornet.engines.post import PostOffice
from sensornet.engines.recorder import Recorder
from sensornet.engines.reports import ReportTable
from sensornet.engines.sensors import SimulatedSensors
from sensornet.engines.setting import Setting
from sensornet.engines.watcher import Pace
from sensornet.transport.protocol import FrameError, Order, Parcel, Post, Work


class LockStep(Relay):
    def __init__(self, setting: Setting, controls: Controls, pace: float | None) -> None:
        super().__init__(setting, controls)
        self.recorder = Recorder(setting)
        self.reports = ReportTable(setting, self.recorder)
        self._post, self._pace = PostOffice(setting), Pace(pace)
        self._contacts = [algorithm.contact for algorithm in setting.scenario.algorithms]
        self._scored = np.ones(setting.wiring.rows, bool)
        for index, layout in enumerate(controls.layouts):
            blank = {name: np.zeros(p.width, p.dtype) for name, p in layout.report.items()}
            self.reports.enter(index, 0, blank)
        self._awaited: set[Session] = set()
        self._answered = asyncio.Event()
        self._answers: dict[Seat, dict[int, Work]] = {}

    async def run(self) -> None:
        steps = self._setting.scenario.steps
        mail: dict[Seat, dict[int, Parcel]] = {}
        while True:
            await self._controls.proceed()
            self._seat_newcomers()
            active, done = self.recorder.active, self.step
            wants_report = done > 0 and self.recorder.logbooks[active[0]].is_due
            await self._round(active, mail, wants_report, done + 1 if done < steps else None)
            if wants_report:
                self._record(active, [seat for seat in self._answers if seat in mail])
            if done == steps or self._is_over:
                return
            self.step += 1
            mail = {seat: {} for seat in self._answers}
            for index in self.recorder.active:
                self._route(index, mail)
            if delay := self._pace.delay():
                await asyncio.sleep(delay)

    def lose(self, session: Session) -> None:
        super().lose(session)
        self._cross_off(session)

    async def _round(
        self, active: list[int], mail: dict[Seat, dict[int, Parcel]], report: bool, step: int | None
    ) -> None:
        """Have every host finish one step and begin the next; return when all have or are down."""
        self._answers, self._awaited = {}, set(self._seats)
        self._answered.clear()
        for session, seat in self._seats.items():
            order = Order(action="run", active=active, step=step)
            if seat.assignment:
                order.assignment, seat.assignment = seat.assignment, None
            if seat in mail:
                order.mail, order.report = [mail[seat][index] for index in active], report
            if session.readings == "supplied" and step:
                order.readings = self._supply(seat, step, active)
            session.send(order, partial(self._take, seat, active))
        if self._awaited:
            await self._answered.wait()

    def _take(self, seat: Seat, active: list[int], post: Post) -> None:
        work = self._checked(post, len(seat.nodes), len(seat.links))
        if work.keys() != set(active):
            raise FrameError(f"work must have an entry for each of the algorithms {active}")
        self._answers[seat], seat.exhausted = work, post.exhausted
        self._cross_off(seat.session)

    def _cross_off(self, session: Session) -> None:
        self._awaited.discard(session)
        if not self._awaited:
            self._answered.set()

    def _record(self, active: list[int], seats: list[Seat]) -> None:
        # If every host that took the step has gone since, its last word stands.
        self._scored = self._mask(seats) if seats else self._scored
        for index in active:
            layout = self._controls.layouts[index]
            for seat in seats:
                fields = report_from_wire(
                    self._answers[seat][index].report, layout, len(seat.nodes)
                )
                self.reports.enter(index, seat.nodes, fields)
            self.reports.record(index, self._scored)

    def _route(self, index: int, mail: dict[Seat, dict[int, Parcel]]) -> None:
        """Put one algorithm's messages through the link model, and count them."""
        layout, wiring = self._controls.layouts[index], self._setting.wiring
        table = {
            name: np.zeros((len(wiring.senders) if p.per_link else wiring.rows, p.width), p.dtype)
            for name, p in layout.message.items()
        }
        speakers = []
        for seat, work in self._answers.items():
            if (blocks := work[index].message) is not None:
                speakers.append(seat)
                for name, part in layout.message.items():
                    table[name][seat.links if part.per_link else seat.nodes] = blocks[name]
        message, contact = message_from_wire(table, layout), self._contacts[index]
        up, speaking = self._mask(list(mail)), self._mask(speakers)
        fate = self._setting.traffic[contact].at(self.step)
        due, sent, delivered = fate.counts
        if contact in ("nobody", "everyone"):
            count = int(up.sum())
            missed = delivered - count * (count - 1) if contact == "everyone" else 0
            for seat, parcels in mail.items():
                others = speaking & ~self._mask([seat]) & (contact == "everyone")
                parcels[index] = Parcel(parts={name: rows[others] for name, rows in table.items()})
        else:
            missed, able = 0, None
            if not speaking.all():
                able = speaking[wiring.senders] & up[wiring.receivers]
                cut = ~(up[wiring.senders] & up[wiring.receivers])
                missed = int((cut if fate.delivered is None else cut & fate.delivered).sum())
            heard, sources, parts, weights = self._post.route(self.step, index, message, able)
            for seat, parcels in mail.items():
                own = None if weights is None else weights[seat.links]
                parcels[index] = parcel(heard[seat.links], sources[seat.links], dict(parts), own)
        payload = self._post.payload(index, message)
        counts = due, sent, delivered - missed, missed
        self.recorder.logbooks[index].count(self.step, payload, counts)

    def _mask(self, seats: list[Seat]) -> Array:
        mask = np.zeros(self._setting.wiring.rows, bool)
        for seat in seats:
            mask[seat.nodes] = True
        return mask

    def _supply(self, seat: Seat, step: int, active: list[int]) -> list[dict[str, Array]]:
        seat.sensors = seat.sensors or SimulatedSensors(self._setting, seat.nodes.tolist())
        sensed = seat.sensors.read(step)
        return [
            {
                name: values.reshape(len(seat.nodes), -1)
                for name, values in vars(sensed[index]).items()
                if isinstance(values, np.ndarray)
            }
            for index in active
        ]
