"""Where messages wait for a free-running node."""

from collections.abc import Mapping

import numpy as np

from sensornet.arrays import Array


class Mailbox:
    """For one algorithm, the newest unread message on each of some links."""

    def __init__(self, links: int) -> None:
        self._unread = np.zeros(links, bool)
        self._parts: dict[str, Array] = {}

    def put(self, links: Array, parts: Mapping[str, Array]) -> None:
        self._unread[links] = True
        for name, rows in parts.items():
            if name not in self._parts:
                self._parts[name] = np.zeros((len(self._unread), rows.shape[-1]), rows.dtype)
            self._parts[name][links] = rows

    def take(self, links: Array) -> tuple[Array, dict[str, Array]]:
        """Which links have a message, and a row for each link; no parts before the first `put`."""
        unread = self._unread[links]
        self._unread[links] = False
        return unread, {name: rows[links] for name, rows in self._parts.items()}
