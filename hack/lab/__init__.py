"""A real Kubernetes control plane with Kueue, the workflow engines and Gangway, and no containers.

Only the kubelet is a stand-in. docs/development.md describes how to use it.
"""

from .api import Api, ApiError
from .cluster import Cluster
from .objects import Json
from .options import Options
from .team import Team
from .tools import ROOT, LabError

__all__ = ["ROOT", "Api", "ApiError", "Cluster", "Json", "LabError", "Options", "Team"]
