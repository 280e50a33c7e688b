"""The batch engine: trials and nodes as the leading axes of arrays."""

from collections.abc import Sequence

import numpy as np

from sensornet.engines.post import PostOffice
from sensornet.engines.recorder import Recorder
from sensornet.engines.runner import Runner
from sensornet.engines.setting import Setting
from sensornet.engines.watcher import Watcher
from sensornet.scenario import Scenario
from sensornet.tally import Tally


# A diverging algorithm overflows; the recorder notices and reports it.
@np.errstate(over="ignore", invalid="ignore")
def simulate(scenario: Scenario, trials: Sequence[int], watcher: Watcher) -> Tally:
    # glibc hands freed memory back to the system, to be faulted in again in the next step, until it
    # has seen a large block freed. This untouched one shows it; other allocators ignore it.
    np.empty(30 * 2**20, np.uint8)
    setting = Setting(scenario, trials)
    node = setting.node()
    script = scenario.links.script(scenario.network.size)
    runners = [Runner(algorithm, node, script) for algorithm in scenario.algorithms]
    post = PostOffice(setting, node.shape)
    recorder = Recorder(setting)
    observations = setting.observations(range(scenario.network.size))
    for step, sensed in zip(range(1, scenario.steps + 1), observations, strict=False):
        for index in recorder.active:
            message = runners[index].begin(step, sensed[index])
            report = runners[index].finish(post.deliver(step, index, message))
            logbook = recorder.logbooks[index]
            logbook.count(step, post.payload(index, message))
            if logbook.is_due:
                logbook.record(report, script.alive(step))
        if not watcher.may_continue(recorder):
            break
    return recorder.tally()
