"""ATC on mango-agents, which must be installed in the Python that runs this.

Usage: python peer_mango.py STEPS CONTAINERS. Prints node updates per second. With two containers,
each is a process of its own and they talk over TCP on loopback. A dropped message is sent empty,
so that nobody needs a timeout.
"""

import asyncio
import multiprocessing
import socket
import sys
import time
from collections import defaultdict

import mango
import numpy as np

NODES, TAPS = 20, 32


class Sensor(mango.Agent):
    def __init__(self, node, neighbours, target):
        super().__init__()
        self.neighbours, self.target = neighbours, target
        self.rng = np.random.default_rng(node)
        self.inboxes = defaultdict(list)
        self.step, self.complete = 0, asyncio.Event()

    def handle_message(self, content, meta):
        step, estimate = content
        self.inboxes[step].append(estimate)
        if len(self.inboxes[self.step]) == len(self.neighbours):
            self.complete.set()

    async def live(self, steps, as_lists):
        estimate, errors = np.zeros(TAPS), []
        for self.step in range(steps):
            regressor = self.rng.standard_normal(TAPS)
            measured = regressor @ self.target + 0.1 * self.rng.standard_normal()
            adapted = estimate + 0.01 * (measured - regressor @ estimate) * regressor
            payload = adapted.tolist() if as_lists else adapted
            self.complete.clear()
            lost = self.rng.random(len(self.neighbours)) < 0.1
            for address, is_lost in zip(self.neighbours, lost, strict=True):
                await self.send_message([self.step, None if is_lost else payload], address)
            if len(self.inboxes[self.step]) < len(self.neighbours):
                await self.complete.wait()
            heard = [value for value in self.inboxes.pop(self.step) if value is not None]
            estimate = np.mean([adapted, *heard], axis=0)
            errors.append(np.sum((estimate - self.target) ** 2))
        return errors[-1]


async def run_container(index, ports, steps, barrier):
    rng = np.random.default_rng(0)
    upper, target = np.triu(rng.random((NODES, NODES)) < 0.3, 1), rng.standard_normal(TAPS)
    container = mango.create_tcp_container(("127.0.0.1", ports[index]))

    def home(node):
        return node * len(ports) // NODES

    def address(node):
        return mango.addr(("127.0.0.1", ports[home(node)]), f"node{node}")

    sensors = [
        container.register(
            Sensor(node, [address(n) for n in np.flatnonzero((upper | upper.T)[node])], target),
            f"node{node}",
        )
        for node in range(NODES)
        if home(node) == index
    ]
    async with mango.activate(container):
        await asyncio.to_thread(barrier.wait)
        started = time.perf_counter()
        errors = await asyncio.gather(*(sensor.live(steps, len(ports) > 1) for sensor in sensors))
        await asyncio.to_thread(barrier.wait)
        assert max(errors) < target @ target / 2
        if index == 0:
            print(NODES * steps / (time.perf_counter() - started), flush=True)


def work(*arguments):
    asyncio.run(run_container(*arguments))


if __name__ == "__main__":
    steps, containers = map(int, sys.argv[1:])
    spares = [socket.create_server(("127.0.0.1", 0)) for _ in range(containers)]
    ports = [spare.getsockname()[1] for spare in spares]
    for spare in spares:
        spare.close()
    barrier = multiprocessing.Barrier(containers)
    workers = [
        multiprocessing.Process(target=work, args=(index, ports, steps, barrier))
        for index in range(containers)
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
