"""A real multi-node Ray on this machine, with the Jobs server and token auth on."""

import multiprocessing
import os
import socket
from contextlib import contextmanager
from multiprocessing.managers import BaseManager

from ray.cluster_utils import Cluster

_STORE_BYTES = 150_000_000


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Host:
    """Lives in a process of its own: Ray ends any process whose cluster has gone for a minute."""

    def __init__(self, dashboard_port):
        self._nodes = []
        self._cluster = Cluster(shutdown_at_exit=False)
        self._cluster.add_node(
            num_cpus=0,
            object_store_memory=_STORE_BYTES,
            include_dashboard=True,
            dashboard_port=dashboard_port,
            dashboard_agent_listen_port=free_port(),
            _system_config={"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0},
        )

    def address(self):
        return self._cluster.address

    def node_count(self):
        return len(self._nodes)

    def add_node(self, **more):
        small = {"num_cpus": 1, "object_store_memory": _STORE_BYTES}
        self._nodes.append(
            self._cluster.add_node(False, dashboard_agent_listen_port=0, **small, **more)
        )

    def kill_node(self, index=0):
        self._cluster.remove_node(self._nodes.pop(index), allow_graceful=False)

    def close(self):
        while self._nodes:
            self.kill_node()
        self._cluster.head_node.kill_all_processes(check_alive=False, wait=True)


class _Manager(BaseManager):
    pass


_Manager.register("Host", _Host)


@contextmanager
def loopback_cluster(nodes):
    """The head runs no trials, and each worker node has one CPU.

    `dashboard` is for jobs, and `environment` for a driver that is to join.
    """
    port = free_port()
    with _Manager(ctx=multiprocessing.get_context("spawn")) as manager:
        cluster = manager.Host(port)
        try:
            cluster.dashboard = f"http://127.0.0.1:{port}"
            cluster.environment = os.environ | {"RAY_ADDRESS": cluster.address()}
            for _ in range(nodes):
                cluster.add_node()
            yield cluster
        finally:
            cluster.close()
