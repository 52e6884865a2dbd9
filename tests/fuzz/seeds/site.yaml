apiVersion: v1
kind: Namespace
metadata: {name: team-a, labels: {gangway.dev/enabled: "true"}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: team-a}
spec: {clusterQueue: main}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  resourceGroups:
    - coveredResources: [cpu, gangway.dev/runs]
      flavors:
        - name: default
          resources: [{name: cpu, nominalQuota: 12}, {name: gangway.dev/runs, nominalQuota: 1}]
