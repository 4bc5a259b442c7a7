"""Loopback ports for the servers that tests start in other processes."""

import itertools
import os
import random
import socket

# Below the range that systems lend to outgoing connections and to port 0. A port from that range
# can be taken in the seconds that a server needs to start, or to restart.
_LOWEST, _PER_WORKER, _WORKERS = 20_000, 350, 32
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % _WORKERS
_FIRST = _LOWEST + _WORKER * _PER_WORKER
# In turn, as a test may take several before it binds any. Shuffled, for two test runs at once.
_PORTS = itertools.cycle(random.sample(range(_FIRST, _FIRST + _PER_WORKER), _PER_WORKER))


def free_port():
    """Each pytest worker has ports of its own, so that two never choose the same one."""
    for port in itertools.islice(_PORTS, _PER_WORKER):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port
    raise AssertionError(f"No port from {_FIRST} to {_FIRST + _PER_WORKER - 1} is free.")
