{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "gangway.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "gangway.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gangway.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # A metric's `namespace` label names a team's namespace, not Gangway's.
      honorLabels: true
{{- end }}
