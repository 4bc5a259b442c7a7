"""Loopback ports for the servers that tests start in other processes."""

import os
import random
import socket

# Below the range that systems lend to outgoing connections and to port 0. A port from that range
# can be taken in the seconds that a server needs to start, or to restart.
_FIRST, _PER_WORKER, _WORKERS = 20_000, 350, 32


def free_port():
    """Each pytest worker has ports of its own, so that two never choose the same one."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = _FIRST + worker % _WORKERS * _PER_WORKER
    for port in random.sample(range(first, first + _PER_WORKER), _PER_WORKER):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise AssertionError(f"No port from {first} to {first + _PER_WORKER - 1} is free.")
