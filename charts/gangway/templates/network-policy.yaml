{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gangway.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: webhooks}]
      from: {{ toJson .Values.networkPolicy.apiServer }}
    - ports: [{port: metrics}]
      from: {{ toJson .Values.networkPolicy.metricsFrom }}
  # Gangway calls nothing but the API server, and finds it without DNS.
  egress:
    - to: {{ toJson .Values.networkPolicy.apiServer }}
{{- end }}
