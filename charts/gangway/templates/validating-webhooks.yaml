apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "gangway.name" . }}
  {{- include "gangway.configurationMetadata" . | nindent 2 }}
webhooks:
{{- range $mode := list "true" "observe" }}
  # Refuses settings that can never work, and warns of those that may surprise.
  - {{- include "gangway.hook" (dict "root" $ "name" "validate" "path" "/validate" "mode" $mode) | nindent 4 }}
    rules:
      {{- include "gangway.runRules" "CREATE" | nindent 6 }}
      - {operations: [CREATE, UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [workflowtemplates, cronworkflows]}
      - {operations: [CREATE, UPDATE], apiGroups: [tekton.dev], apiVersions: [v1], resources: [pipelines, tasks]}
    matchConditions:
      {{- include "gangway.isRun" $ | nindent 6 }}
      {{- include "gangway.isNewOrEdited" $ | nindent 6 }}
{{ end }}
  # Warns when Kueue's own hook has not taken a job that a step made.
  - {{- include "gangway.hook" (dict "root" $ "name" "check-jobs" "path" "/validate" "mode" "true" "optional" true) | nindent 4 }}
    objectSelector:
      matchExpressions: [{key: gangway.dev/run, operator: Exists}]
    rules:
      {{- include "gangway.jobRules" $ | nindent 6 }}

  # These belong to no namespace, so nobody has opted in to waiting for Gangway.
  - {{- include "gangway.hook" (dict "root" $ "name" "cluster-templates" "path" "/validate" "mode" "true" "optional" true) | nindent 4 }}
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [clusterworkflowtemplates]}
    matchConditions:
      {{- include "gangway.isNewOrEdited" $ | nindent 6 }}
