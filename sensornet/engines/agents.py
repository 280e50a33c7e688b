"""The agents engine in one process: every node is an asyncio task."""

from collections.abc import Sequence

import numpy as np

from sensornet.engines.crew import Crew
from sensornet.engines.free import run_free
from sensornet.engines.mail import Mail
from sensornet.engines.post import PostOffice
from sensornet.engines.recorder import Recorder, stack_reports
from sensornet.engines.setting import Setting
from sensornet.engines.watcher import Watcher
from sensornet.loops import run_to_end
from sensornet.scenario import Scenario
from sensornet.tally import Tally


@np.errstate(over="ignore", invalid="ignore")
def simulate(scenario: Scenario, trials: Sequence[int], watcher: Watcher) -> Tally:
    """Run one trial on an event loop of its own."""
    run = run_free if scenario.clock.mode == "free" else _run_in_step
    return run_to_end(run(Setting(scenario, trials), watcher))


async def _run_in_step(setting: Setting, watcher: Watcher) -> Tally:
    scenario = setting.scenario
    nodes = range(scenario.network.size)
    script = scenario.links.script(len(nodes))
    post = PostOffice(setting, (len(nodes),))
    recorder = Recorder(setting)
    observations = setting.observations(nodes)
    mail: dict[int, Mail] = {}
    payloads: dict[int, int] = {}
    async with Crew(setting, nodes) as crew:
        # One turn finishes a step and begins the next, so there is one more turn than steps.
        for step in range(1, scenario.steps + 2):
            sensed = next(observations) if step <= scenario.steps else None
            await crew.turn(mail, step, {i: sensed[i] for i in recorder.active} if sensed else {})
            for index in mail:
                logbook = recorder.logbooks[index]
                logbook.count(step - 1, payloads[index])
                if logbook.is_due:
                    alive = script.alive(step - 1)
                    logbook.record(stack_reports([crew.report(index)]), alive)
            if not sensed or not watcher.may_continue(recorder):
                break
            messages = {index: crew.message(index) for index in recorder.active}
            payloads = {index: post.payload(index, message) for index, message in messages.items()}
            mail = {i: post.deliver(step, i, message) for i, message in messages.items()}
    return recorder.tally()
