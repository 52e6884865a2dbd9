{{- $name := include "gangway.name" . }}
{{- range $role, $mayEdit := dict "viewer" false "editor" true }}
---
# For those who use the commands. Bind it in a team's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-{{ $role }}
  labels:
    {{- include "gangway.labels" $ | nindent 4 }}
rules:
  # To pause, resume or move a run is to patch it.
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get, list, watch{{ if $mayEdit }}, patch{{ end }}]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
    verbs: [get, list, watch{{ if $mayEdit }}, patch{{ end }}]
  - apiGroups: [argoproj.io]
    resources: [workflowtemplates, cronworkflows]
    verbs: [get, list, watch]
  - apiGroups: [tekton.dev]
    resources: [pipelines, tasks]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [pods, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloads]
    verbs: [get, list, watch]
  # The jobs that steps create.
  {{- range include "gangway.jobRules" $ | fromYamlArray }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
{{- end }}
---
# What those commands need from outside the namespace, to show a queue's figures. Bind it in the whole cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-queue-viewer
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [clusterworkflowtemplates]
    verbs: [get, list, watch]
