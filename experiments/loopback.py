"""A real multi-node Ray on this machine, with the Jobs server and token auth on."""

import os
import socket
from contextlib import contextmanager

from ray.cluster_utils import Cluster

_STORE_BYTES = 150_000_000


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class LoopbackCluster:
    """The head runs no trials. Each worker node has one CPU."""

    def __init__(self):
        port = free_port()
        self.dashboard = f"http://127.0.0.1:{port}"
        self.nodes = []
        self._cluster = Cluster(shutdown_at_exit=False)
        self._cluster.add_node(
            num_cpus=0,
            object_store_memory=_STORE_BYTES,
            include_dashboard=True,
            dashboard_port=port,
            dashboard_agent_listen_port=free_port(),
            _system_config={"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0},
        )

    @property
    def environment(self):
        """For a driver that is to join this cluster."""
        return os.environ | {"RAY_ADDRESS": self._cluster.address}

    def add_node(self, **more):
        node = self._cluster.add_node(
            wait=False,
            num_cpus=1,
            object_store_memory=_STORE_BYTES,
            dashboard_agent_listen_port=0,
            **more,
        )
        self.nodes.append(node)

    def kill_node(self, index=0):
        self._cluster.remove_node(self.nodes.pop(index), allow_graceful=False)

    def close(self):
        while self.nodes:
            self.kill_node()
        self._cluster.head_node.kill_all_processes(check_alive=False, wait=True)


@contextmanager
def loopback_cluster(nodes):
    cluster = LoopbackCluster()
    try:
        for _ in range(nodes):
            cluster.add_node()
        yield cluster
    finally:
        cluster.close()
