{{- if not .Values.priorityClassName -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "gangway.name" . }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
# The highest value that is not kept for Kubernetes' own classes.
value: 1000000000
description: For Gangway itself, without which no workflow in an opted-in namespace can start a step.
{{- end }}
