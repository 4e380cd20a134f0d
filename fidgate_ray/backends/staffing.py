"""How many actors a study should have, as nodes and other studies come and go."""

import math
import uuid
from collections import Counter
from itertools import count
from typing import Any, NamedTuple

import ray

from fidgate_ray.backends.runtime import is_embedded
from fidgate_ray.records.errors import ClusterError
from fidgate_ray.records.resources import Resources, fitting

_PREFIX = "fidgate"
_LAUNCHED_NODE = "ray.io/node-group"  # The label on nodes of `ray up` and KubeRay clusters.


class Quota(NamedTuple):
    share: int  # Actors that may hold resources.
    extra: int  # Actors that may wait for a node, which is how an autoscaler hears of demand.
    crowded: bool  # There are more studies than places.


class Staffing:
    """Studies find one another by the names of their actors, which vanish with their driver."""

    def __init__(self, resources: Resources, workers: int | None) -> None:
        self.needs = {"CPU": 1.0} | resources
        self.threads = max(1, int(self.needs["CPU"]))
        self._limit = workers or math.inf
        self._study = uuid.uuid4().hex
        self._numbers = count()
        nodes = ray.nodes()
        self._autoscales = any(_LAUNCHED_NODE in node.get("Labels", {}) for node in nodes)
        if workers and "CPU" not in resources and is_embedded():
            # More workers than cores is the user's choice on their own machine.
            cores = nodes[0]["Resources"]["CPU"]
            self.needs["CPU"] = min(1.0, math.floor(cores / workers * 1e4) / 1e4)
        if not self._autoscales and not any(fitting(self.needs, n["Resources"]) for n in nodes):
            offered = {name: max(n["Resources"].get(name, 0) for n in nodes) for name in self.needs}
            raise ClusterError(
                f"Each trial needs {_listed(self.needs)}, but no node has that; the most on any "
                f"is {_listed(offered)}. Lower resources=, or add a node that has them."
            )

    def actor_options(self) -> dict[str, Any]:
        custom = dict(self.needs)
        return {
            "name": f"{_PREFIX}/{self._study}/{next(self._numbers)}",
            "namespace": _PREFIX,
            "num_cpus": custom.pop("CPU"),
            "num_gpus": custom.pop("GPU", None),
            "memory": custom.pop("memory", None),
            "resources": custom,
            "enable_task_events": False,
        }

    def quota(self, could_use: int) -> Quota:
        places = sum(fitting(self.needs, n["Resources"]) for n in ray.nodes() if n["Alive"])
        actors = ray.util.list_named_actors(all_namespaces=True)
        peers = Counter(a["name"].split("/")[1] for a in actors if a["namespace"] == _PREFIX)
        del peers[self._study]
        rank = sum(peer < self._study for peer in peers)
        fair, remainder = divmod(places, len(peers) + 1)
        most = int(min(self._limit, could_use))
        share = min(most, max(1, fair + (rank < remainder), places - peers.total()))
        extra = min(most - share, share) if self._autoscales else 0
        return Quota(share, extra, crowded=0 < places <= len(peers))


def is_alive(node_id: str) -> bool:
    return any(node["NodeID"] == node_id and node["Alive"] for node in ray.nodes())


def _listed(resources: Resources) -> str:
    return " and ".join(f"{amount:g} {name}" for name, amount in resources.items())
