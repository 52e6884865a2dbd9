{{- if .Values.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gangway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gangway.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
