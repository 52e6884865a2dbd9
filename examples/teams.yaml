# Two teams on 16 CPUs. Each is sure of 8, and may borrow what the other leaves idle.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: shared}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: vision
  annotations: {gangway.dev/order: fair, gangway.dev/starvation-limit: 30m}
spec:
  cohortName: company
  preemption: {reclaimWithinCohort: Any}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: vision}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: shared
          resources:
            - {name: cpu, nominalQuota: 8}
            - {name: memory, nominalQuota: 32Gi}
---
apiVersion: v1
kind: Namespace
metadata:
  name: vision
  labels: {gangway.dev/enabled: "true", kueue.x-k8s.io/queue-name: batch}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch, namespace: vision}
spec: {clusterQueue: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: speech
  annotations: {gangway.dev/order: fair, gangway.dev/starvation-limit: 30m}
spec:
  cohortName: company
  preemption: {reclaimWithinCohort: Any}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: speech}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: shared
          resources:
            - {name: cpu, nominalQuota: 8}
            - {name: memory, nominalQuota: 32Gi}
---
apiVersion: v1
kind: Namespace
metadata:
  name: speech
  labels: {gangway.dev/enabled: "true", kueue.x-k8s.io/queue-name: batch}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch, namespace: speech}
spec: {clusterQueue: speech}
