{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gangway.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gangway.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  gangway.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
