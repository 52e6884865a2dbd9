# A namespace whose queue has room for four workers, and a priority that can preempt them.
apiVersion: v1
kind: Namespace
metadata:
  name: tutorial
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: tutorial
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: tutorial
spec:
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: tutorial}
  preemption:
    withinClusterQueue: LowerPriority
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: tutorial
          resources:
            - {name: cpu, nominalQuota: 450m}
            - {name: memory, nominalQuota: 2Gi}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: small
  namespace: tutorial
spec:
  clusterQueue: tutorial
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: tutorial-urgent
value: 100
