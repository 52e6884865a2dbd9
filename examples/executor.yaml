# What Argo asks for in each namespace, with or without Gangway: a step must be allowed to report its outputs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: executor
rules:
  - {apiGroups: [argoproj.io], resources: [workflowtaskresults], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: executor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: executor}
subjects:
  - {kind: ServiceAccount, name: default}
