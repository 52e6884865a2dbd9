# Gangway's config file, as docs/settings.md describes it. A change needs no restart.
config: {}

image:
  repository: gangway
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:..., to pin the image.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of the Deployment, Service and the rest. Empty means one made from the release's name.
fullnameOverride: ""

# Every replica answers reviews, and one of them leads. With only one, workflows cannot start while it restarts.
replicas: 2
logLevel: info

webhooks:
  # The API server must be able to reach it on the pods. A private GKE cluster allows 10250.
  port: 8443
  timeoutSeconds: 10
  # For the hooks that only save time or add detail. The API server goes on without them.
  optionalTimeoutSeconds: 2
  # How long a replica goes on answering after SIGTERM, while the Service stops sending it connections.
  drainSeconds: 10

metrics:
  # Also for the probes.
  port: 8080

# For an API server that cannot reach pods, as on EKS with an overlay network. Each replica then needs a node of its own.
hostNetwork: false
# Empty means ClusterFirstWithHostNet with hostNetwork, and else Kubernetes' default.
dnsPolicy: ""

# These two are laid over settings that pass the restricted Pod Security level.
podSecurityContext: {}
securityContext: {}
extraEnv: []

certificates:
  # gangway:      Gangway keeps a CA in a Secret, rotates it, and publishes it to its webhook configurations.
  # cert-manager: cert-manager issues the certificate and publishes its CA.
  # secret:       you supply both.
  source: gangway
  # For cert-manager, such as {kind: ClusterIssuer, name: internal}. Empty means a CA that the chart has it make.
  issuerRef: {}
  # For secret: a kubernetes.io/tls Secret for <name>.<namespace>.svc, and the base64 of its CA's PEM.
  secretName: ""
  caBundle: ""

resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

# Empty means a class that the chart makes, above any workload's, so that the pods it admits cannot preempt it.
priorityClassName: ""
# Whether to make a FlowSchema that keeps the leader's Lease apart from its other requests.
flowSchema: true
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers. Empty means any: only you know the API server's addresses.
  apiServer: []
  metricsFrom: []

# Needs the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# A PrometheusRule, which needs the operator too.
alerts:
  enabled: false
  labels: {}

# A ConfigMap, with the label that Grafana's sidecar looks for.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
