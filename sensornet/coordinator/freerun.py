"""The coordinator's side of a free run: it keeps the time and answers each post at once."""

import asyncio
from functools import partial

import numpy as np

from sensornet.coordinator.layout import message_from_wire, report_from_wire
from sensornet.coordinator.relay import Controls, Relay, Seat, parcel
from sensornet.coordinator.roster import TICK_SECONDS
from sensornet.coordinator.session import Session
from sensornet.coordinator.wall_clock import WallClock
from sensornet.engines.setting import Setting
from sensornet.engines.switchboard import Switchboard
from sensornet.transport.protocol import FrameError, Order, Post


class FreeRun(Relay):
    def __init__(self, setting: Setting, controls: Controls) -> None:
        super().__init__(setting, controls)
        self._board = Switchboard(setting)
        self._board.listening[:] = False
        self.recorder, self.reports = self._board.recorder, self._board.reports
        self._clock = WallClock(setting.scenario.clock.step_seconds)
        self._latest = np.zeros(setting.wiring.rows, int)
        self._unready: set[Session] = set()

    async def run(self) -> None:
        board, steps = self._board, self._setting.scenario.steps
        while board.step < steps and not self._is_over:
            if self._controls.is_paused() or not self._seats:
                self._clock.set(self._clock.now(), is_running=False)
            await self._controls.proceed()
            for seat in self._seat_newcomers():
                order = self._order(None)
                order.assignment = seat.assignment
                seat.session.send(order, partial(self._take, seat))
                if not self._clock.now():
                    self._unready.add(seat.session)
            # Time starts when every host has set itself up.
            self._clock.set(self._clock.now(), is_running=not self._unready)
            await asyncio.sleep(min(self._setting.scenario.clock.step_seconds, TICK_SECONDS))
            while board.step < min(steps, int(self._clock.now())):
                if not (board.reported & board.listening).any():
                    break
                board.end_step()
            self.step = board.step

    def lose(self, session: Session) -> None:
        super().lose(session)
        self._unready.discard(session)
        self._board.listening[session.nodes] = self._board.reported[session.nodes] = False

    def _take(self, seat: Seat, post: Post) -> Order:
        own = set(seat.session.nodes)
        if any(node not in own for node, _ in post.ticks):
            raise FrameError("ticks: a session may speak only for its own nodes")
        steps = self._setting.scenario.steps
        if any(not 1 <= step <= min(steps, self._clock.now() + 100) for _, step in post.ticks):
            raise FrameError("ticks: a step is outside the run so far")
        degree = self._setting.graphs[0].in_degree
        bounds = np.cumsum([0, *(degree[node] for node, _ in post.ticks)])
        work = self._checked(post, len(post.ticks), int(bounds[-1]))
        self._unready.discard(seat.session)
        self._board.listening[seat.nodes], seat.exhausted = True, post.exhausted
        for row, (node, step) in enumerate(post.ticks):
            # A post that is sent again after a reconnection must not count twice.
            if step <= self._latest[node] or work.keys() < set(self.recorder.active):
                continue
            self._latest[node], self._board.reported[node] = step, True
            for index, output in work.items():
                layout = self._controls.layouts[index]
                fields = report_from_wire(output.report, layout, len(post.ticks))
                self.reports.enter(index, node, {name: rows[row] for name, rows in fields.items()})
                if output.message is not None:
                    links = slice(bounds[row], bounds[row + 1])
                    blocks = {
                        name: rows[links if layout.message[name].per_link else row]
                        for name, rows in output.message.items()
                    }
                    self._board.send(node, step, index, message_from_wire(blocks, layout))
        return self._order(seat)

    def _order(self, seat: Seat | None) -> Order:
        active, clock = self.recorder.active, self._clock
        order = Order(action="run", active=active, time=clock.now(), paused=not clock.is_running)
        if seat is not None:
            taken = (self._board.mailboxes[index].take(seat.links) for index in active)
            rows = np.arange(len(seat.links))
            order.mail = [parcel(heard, rows, parts, None) for heard, parts in taken]
        return order
