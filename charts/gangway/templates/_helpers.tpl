{{/* A Service's name starts with a letter. Ten characters are left for suffixes. */}}
{{- define "gangway.name" -}}
{{- $fromRelease := ternary .Release.Name (printf "gangway-%s" .Release.Name) (hasPrefix "gangway" .Release.Name) -}}
{{- .Values.fullnameOverride | default $fromRelease | replace "." "-" | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{/* Configurations run in the order of their names, and Kueue's hook must see our labels. */}}
{{- define "gangway.mutatingName" -}}
0-{{ include "gangway.name" . }}
{{- end -}}

{{- define "gangway.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end -}}

{{- define "gangway.selector" -}}
app.kubernetes.io/name: gangway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "gangway.labels" -}}
{{ include "gangway.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of an object that is named after the release, in its namespace. */}}
{{- define "gangway.metadata" -}}
name: {{ include "gangway.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gangway.labels" . | nindent 2 }}
{{- end -}}

{{/* The Secret to mount for --tls-dir, or nothing when Gangway makes its own certificates. */}}
{{- define "gangway.tlsSecret" -}}
{{- if eq .Values.certificates.source "cert-manager" -}}
{{ include "gangway.name" . }}-tls
{{- else if eq .Values.certificates.source "secret" -}}
{{ .Values.certificates.secretName }}
{{- end -}}
{{- end -}}
