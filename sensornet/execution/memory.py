"""Whether a run fits, judged before it starts."""

import sys

lazy import psutil

from sensornet.errors import InputError
from sensornet.execution import cgroups
from sensornet.scenario.model import Scenario

# Less than this is not worth asking the system about.
NEGLIGIBLE_BYTES = 2**28


def bytes_per_trial(scenario: Scenario) -> int:
    """On the low side, so that no run that would fit is refused."""
    nodes, length = scenario.network.size, scenario.problem.dimension
    links = max(scenario.network.expected_links(), nodes - 1)
    algorithms = len(scenario.algorithms)
    epochs = scenario.problem.epochs
    values = nodes * (max(length, 1024) + length * (4 + 3 * epochs + 2 * algorithms)) + 12 * links
    model, is_in_step = scenario.links, scenario.clock.mode == "lock-step"
    waiting = algorithms * model.delays[-1]
    if is_in_step and any(map(model.alters_only_by, ("bits", "delay"))):
        # All its neighbours get the same values, so a message is kept once.
        values += waiting * (nodes * length + links)
    elif model.alters_messages:
        values += links * length * (3 + waiting)
    return int(8 * values)


def trials_that_fit(scenario: Scenario) -> int:
    """How many can be in memory at once. Raises `InputError` if not even one can."""
    needed = bytes_per_trial(scenario)
    if needed * scenario.trials < NEGLIGIBLE_BYTES:
        return scenario.trials
    available = _available_bytes()
    if needed > available:
        delay = ", links.delay" if scenario.links.delays[-1] else ""
        raise InputError(
            f"one trial needs at least {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} "
            f"GB is available; lower network.nodes{delay}, the problem's length or the number of "
            "algorithms"
        )
    # Twice the estimate, since it is low.
    return max(1, available // (2 * needed))


def _available_bytes() -> int:
    limits: list[int] = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(cap - psutil.Process().memory_info().vms)
        limits += cgroups.memory_left()
    return max(0, min(limits))
