{{- if .Values.flowSchema -}}
# On a busy API server, the renewal of the Lease would otherwise queue behind Gangway's own writes to pods.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ include "gangway.name" . }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  # That of Kubernetes' own schema for the Leases of workloads in kube-system.
  matchingPrecedence: 200
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ include "gangway.name" . }}, namespace: {{ .Release.Namespace | quote }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [create, get, update]
          namespaces: [{{ .Release.Namespace | quote }}]
{{- end }}
