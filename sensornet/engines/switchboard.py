"""The link model and the scoring of a free run, in one process or at the coordinator."""

from collections import defaultdict

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.arrays import Array
from sensornet.engines.free_agent import Output
from sensornet.engines.mail import unwrap
from sensornet.engines.mailbox import Mailbox
from sensornet.engines.recorder import Recorder
from sensornet.engines.reports import ReportTable
from sensornet.engines.setting import Setting
from sensornet.network.channel import distort, message_bytes


class Switchboard:
    def __init__(self, setting: Setting) -> None:
        self._setting, self._links = setting, setting.scenario.links
        wiring, algorithms = setting.wiring, setting.scenario.algorithms
        order = np.argsort(wiring.senders, kind="stable")
        self._outgoing = np.split(order, np.cumsum(setting.graphs[0].out_degree)[:-1])
        self._contacts = [algorithm.contact for algorithm in algorithms]
        self._counts = np.zeros((len(algorithms), 4), int)
        self._payloads = [0] * len(algorithms)
        self._delayed: dict[int, list[tuple[int, Array, dict[str, Array]]]] = defaultdict(list)
        self.recorder = Recorder(setting)
        self.reports = ReportTable(setting, self.recorder)
        self.mailboxes = [Mailbox(len(wiring.senders)) for _ in algorithms]
        self.listening = np.ones(wiring.rows, bool)
        """The nodes that are really up."""
        self.reported = np.zeros(wiring.rows, bool)
        self.step = 0

    def take(self, output: Output) -> None:
        self.reported[output.node] = True
        for index, (message, report) in output.rounds.items():
            self.reports.enter(index, output.node, report._asdict())
            self.send(output.node, output.step, index, message)

    def send(self, node: int, step: int, index: int, message: Message) -> None:
        if self._contacts[index] == "nobody":
            return
        links, traffic = self._outgoing[node], self._setting.traffic[self._contacts[index]]
        fate = traffic.at(step)
        due, sent, delivered = (
            np.ones(len(links), bool) if mask is None else mask[links]
            for mask in (fate.due, fate.sent, fate.delivered)
        )
        heard = delivered & self.listening[self._setting.wiring.receivers[links]]
        self._counts[index] += [np.count_nonzero(m) for m in (due, sent, heard, delivered ^ heard)]
        self._payloads[index] = self._payloads[index] or message_bytes(self._links, unwrap(message))
        links = links[heard]
        parts = {
            name: part.values[heard]
            if isinstance(part, PerLink)
            else np.tile(part, (len(links), 1))
            for name, part in message.items()
        }
        parts = distort(self._links, traffic, step, parts, links)
        if not self._links.delays[-1]:
            self.mailboxes[index].put(links, parts)
            return
        delays = traffic.delay(step)[links]
        for delay in np.unique(delays).tolist():
            chosen = delays == delay
            held = index, links[chosen], {name: rows[chosen] for name, rows in parts.items()}
            self._delayed[step + delay].append(held)
        self._release()

    def end_step(self) -> None:
        """Score what the nodes last reported. Some node must have."""
        self.step += 1
        for index in self.recorder.active:
            counts = self._counts[index].tolist()
            self.recorder.logbooks[index].count(self.step, self._payloads[index], counts)
            self.reports.record(index, self.reported & self.listening)
        self._counts[:] = 0
        self._release()

    def _release(self) -> None:
        for due in sorted(step for step in self._delayed if step <= self.step + 1):
            for index, links, parts in self._delayed.pop(due):
                self.mailboxes[index].put(links, parts)
