# A quota of twelve CPUs, and a queue that leads to it from the namespace that this file is applied in.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: standard
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 12}
            - {name: memory, nominalQuota: 48Gi}
---
# Not named "default": Kueue would send every pod of the namespace there, whether a workflow's or not.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: batch
spec:
  clusterQueue: research
