{{/* What both configurations have in their metadata, apart from the name. */}}
{{- define "gangway.configurationMetadata" -}}
labels:
  {{- include "gangway.labels" . | nindent 2 }}
{{- if eq .Values.certificates.source "cert-manager" }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "gangway.name" . }}
{{- end }}
{{- end -}}

{{/*
What every hook has. It takes:
  root, name, path
  mode      the value of gangway.dev/enabled on the namespaces that it is for. In "observe" no hook may refuse.
            "leaving" is for those that have opted out while runs were under way.
  optional  whether the hook only saves time or adds detail. The API server soon goes on without an answer.
  guarded   whether the API server goes on without an answer, because something else then keeps the promises
*/}}
{{- define "gangway.hook" -}}
{{- $values := .root.Values -}}
{{- $observing := eq .mode "observe" -}}
{{- $optional := or .optional $observing -}}
name: {{ .name }}{{ if has .mode (list "observe" "leaving") }}.{{ .mode }}{{ end }}.gangway.dev
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: {{ if or $optional .guarded }}Ignore{{ else }}Fail{{ end }}
timeoutSeconds: {{ if $optional }}{{ $values.webhooks.optionalTimeoutSeconds }}{{ else }}{{ $values.webhooks.timeoutSeconds }}{{ end }}
clientConfig:
  service:
    name: {{ include "gangway.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
    path: {{ .path }}
  {{- if eq $values.certificates.source "secret" }}
  caBundle: {{ $values.certificates.caBundle | quote }}
  {{- end }}
{{ include "gangway.namespaceSelector" . }}
{{- end -}}

{{/* It takes root and mode. */}}
{{- define "gangway.namespaceSelector" -}}
namespaceSelector:
  matchExpressions:
    {{- if eq .mode "leaving" }}
    - {key: gangway.dev/leaving, operator: Exists}
    - {key: gangway.dev/enabled, operator: NotIn, values: ["true"]}
    {{- else if .mode }}
    - {key: gangway.dev/enabled, operator: In, values: [{{ .mode | quote }}]}
    {{- end }}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ .root.Release.Namespace | quote }}]}
{{- end -}}

{{/* A restore brings a step's pod back with no owner. */}}
{{- define "gangway.isEnginesPod" -}}
- name: made-by-an-engine
  expression: >-
    !has(object.metadata.ownerReferences) && object.metadata.?labels[?'gangway.dev/managed'].hasValue() &&
    ['workflows.argoproj.io/workflow', 'tekton.dev/taskRun'].exists(key, key in object.metadata.labels) ||
    object.metadata.?ownerReferences.orValue([]).exists(o,
      o.apiVersion.startsWith('argoproj.io/') && o.kind == 'WorkflowArtifactGCTask' ||
      o.?controller.orValue(false) && (
        o.apiVersion.startsWith('argoproj.io/') && o.kind == 'Workflow' ||
        o.apiVersion.startsWith('tekton.dev/') && o.kind == 'TaskRun')) ||
    object.metadata.?labels[?'app.kubernetes.io/component'].orValue('') == 'affinity-assistant' &&
    'tekton.dev/pipelineRun' in object.metadata.labels
{{- end -}}

{{/* The rules for Argo's and Tekton's runs. It takes the operation. */}}
{{- define "gangway.runRules" -}}
- {operations: [{{ . }}], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [workflows]}
- {operations: [{{ . }}], apiGroups: [tekton.dev], apiVersions: [v1], resources: [pipelineruns, taskruns]}
{{- end -}}

{{/* The rules for the jobs that steps create. */}}
{{- define "gangway.jobRules" -}}
- {operations: [CREATE], apiGroups: [batch], apiVersions: ["*"], resources: [jobs]}
- {operations: [CREATE], apiGroups: [jobset.x-k8s.io], apiVersions: ["*"], resources: [jobsets]}
- {operations: [CREATE], apiGroups: [kubeflow.org], apiVersions: ["*"], resources: [tfjobs, pytorchjobs, mpijobs]}
- {operations: [CREATE], apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], resources: [trainjobs]}
- {operations: [CREATE], apiGroups: [ray.io], apiVersions: ["*"], resources: [rayjobs]}
{{- range .Values.config.jobs }}
- {operations: [CREATE], apiGroups: [{{ .group | quote }}], apiVersions: ["*"], resources: [{{ .resource | quote }}]}
{{- end }}
{{- end -}}

{{- define "gangway.isRun" -}}
- name: not-a-task-of-a-pipeline
  expression: >-
    request.resource.resource != 'taskruns' || !object.metadata.?ownerReferences.orValue([]).exists(o,
      o.?controller.orValue(false) && o.kind == 'PipelineRun' && o.apiVersion.startsWith('tekton.dev/'))
{{- end -}}

{{/* So that a controller can always write a status or remove a finalizer. */}}
{{- define "gangway.isNewOrEdited" -}}
- name: new-or-edited
  expression: >-
    oldObject == null || object.?spec != oldObject.?spec ||
    object.metadata.?labels != oldObject.metadata.?labels ||
    object.metadata.?annotations != oldObject.metadata.?annotations
{{- end -}}
