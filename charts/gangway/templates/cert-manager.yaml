{{- if eq .Values.certificates.source "cert-manager" }}
{{- $name := include "gangway.name" . }}
{{- if not .Values.certificates.issuerRef }}
# A CA of its own, because a self-signed leaf would stop being trusted at each renewal.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-root
  secretName: {{ $name }}-root
  duration: 87600h
  # With the same key, certificates from before a renewal stay valid.
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: {{ $name }}-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-root}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "gangway.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- end }}
