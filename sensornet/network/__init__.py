"""Who can talk to whom, which messages get through, and how they are combined."""

from sensornet.network.clock import Clock
from sensornet.network.links import Links
from sensornet.network.topology import Network

__all__ = ["Clock", "Links", "Network"]
