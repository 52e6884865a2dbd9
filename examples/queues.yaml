# A quota of twelve CPUs, and a queue that leads to it from the namespace that this file is applied in.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: standard
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: counted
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
    # For steps.yaml and slots.yaml. A slot is a resource like any other, with a name of your choice.
    - coveredResources: [nvidia.com/gpu, gangway.dev/runs, example.com/deploy-staging]
      flavors:
        - name: counted
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 4}
            - {name: gangway.dev/runs, nominalQuota: 5}
            - {name: example.com/deploy-staging, nominalQuota: 1}
---
# Not named "default": Kueue would send every pod of the namespace there, whether a workflow's or not.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: batch
spec:
  clusterQueue: research
