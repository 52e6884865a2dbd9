"""`make chaos`: runs under faults on the local cluster, judged by their history. docs/resilience.md has the method."""

from lab import Json

# Fields of lab.Options.
CLUSTER: Json = {"replicas": 2, "args": {"gangway": ["--ca-settle=8s"]}}
