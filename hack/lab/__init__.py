"""A real Kubernetes control plane with Kueue, the workflow engines and Gangway.

In `stand_in` they are plain processes and no container runs. In `real` they are pods on a real kubelet.
docs/development.md describes how to use both.
"""

from .api import Api, ApiError
from .cluster import Cluster
from .objects import Json
from .options import Options
from .stand_in.cluster import StandInCluster
from .team import Team
from .tools import ROOT, LabError

StandInTeam = Team[StandInCluster]

__all__ = [
    "ROOT",
    "Api",
    "ApiError",
    "Cluster",
    "Json",
    "LabError",
    "Options",
    "StandInCluster",
    "StandInTeam",
    "Team",
]
