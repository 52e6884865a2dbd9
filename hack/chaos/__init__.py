"""`make chaos`: runs under faults on the local cluster, judged by their history. docs/resilience.md has the method."""

from lab import Json

# Fields of lab.Options. Argo is set up as the manual advises, to try again when a call to a webhook fails.
CLUSTER: Json = {
    "replicas": 2,
    "args": {"gangway": ["--ca-settle=8s"]},
    "env": {"argo": {"TRANSIENT_ERROR_PATTERN": "failed calling webhook"}},
}
