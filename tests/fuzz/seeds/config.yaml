defaults: {kueue.x-k8s.io/queue-name: main}
rules:
  - match: {requests: nvidia.com/gpu, labels: {tier: gold}}
    set: {kueue.x-k8s.io/queue-name: gpu}
  - match: {namespace: "ci-*", from: release}
    set: {gangway.dev/admit: run}
    enforce: true
  - match: {template: "system-*-driver", exit: true}
    set: {gangway.dev/skip: "true"}
allow: [skip, protect, keep-place]
helperLimit: {cpu: 1, memory: 1Gi}
executorRequests: {cpu: 100m}
strict: false
