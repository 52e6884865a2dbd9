{{- $name := include "gangway.name" . }}
{{- $ownCertificates := eq .Values.certificates.source "gangway" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
rules:
  # Which namespaces have opted in, and their settings.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # The defaults and bounds that a namespace gives its pods, and so its reservations.
  - apiGroups: [""]
    resources: [limitranges]
    verbs: [list, watch]
  # The overhead that a runtime adds to its pods.
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  # To notice an engine or a gang scheduler that is installed later. Only their names are read.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  # The priority of a slot or a reservation, where only a pod's priority class is given.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # The settings and steps of what a run is made from.
  - apiGroups: [argoproj.io]
    resources: [workflowtemplates, clusterworkflowtemplates, cronworkflows]
    verbs: [list, watch]
  - apiGroups: [tekton.dev]
    resources: [pipelines, tasks]
    verbs: [list, watch]
  # What a queue can admit, where its flavors run, and what its priorities are worth.
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, clusterqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
    verbs: [list, watch]
  # To keep the daily totals of `gangway usage`.
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get, patch]
  # To hand steps to Kueue, remove our gate, and stop a gang.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, patch, delete]
  # To fail a step that can never start or has lost its node, to skip one that its gang starts without, and to say why
  # one waits.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # To read a run's steps, end its hold, and note on it why it waits.
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get, list, watch, patch]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
    verbs: [get, list, watch, patch]
  # To mark as complete the outputs of a step that was killed, and to clear those of a step that runs again.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [get, patch]
  # To see admissions, make slots and reservations, and give quota back.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [get, list, watch, create, patch, delete]
  # To tell Kueue that one of our own Workloads is ready, has made way, or has finished.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads/status]
    verbs: [patch]
  # To say why a run waits or was evicted.
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # The group objects of the gang schedulers, for gangway.dev/placement.
  - apiGroups: [scheduling.k8s.io]
    resources: [workloads, podgroups]
    verbs: [get, create, patch, delete]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, create, patch, delete]
  {{- if ne (toString .Values.config.rendezvous) "false" }}
  # The Service by which a gang's members find its rank 0, for gangway.dev/rendezvous.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, delete]
  {{- end }}
  {{- if $ownCertificates }}
  # To publish its CA in its own two configurations.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "gangway.mutatingName" . }}]
    verbs: [get, list, watch, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
rules:
  # To choose the leader, and to record who holds each concurrency key.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, delete]
  {{- if $ownCertificates }}
  # To keep its CA.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $name }}-ca]
    verbs: [get, list, watch, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
