{{- /* The values of a map in CEL must all be of one type. */ -}}
{{- $helperLimit := dict -}}
{{- range $name, $amount := .Values.config.helperLimit | default (dict "cpu" 1 "memory" "1Gi") -}}
{{- $_ := set $helperLimit $name (toString $amount) -}}
{{- end -}}
# Refuses an engine's pod that the hook has not seen. Argo and Tekton both try again, for as long as it takes, after a
# 403 that has the words "exceeded quota". Any other refusal fails the step.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "gangway.name" . }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
spec:
  matchConstraints:
    {{- include "gangway.namespaceSelector" (dict "root" . "mode" "true") | nindent 4 }}
    # The hook adds this label, so a pod that it has seen costs nothing here.
    objectSelector:
      matchExpressions: [{key: gangway.dev/managed, operator: DoesNotExist}]
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  matchConditions:
    {{- include "gangway.isEnginesPod" . | nindent 4 }}
    # A bare pod that a `resource` step creates has the owner, and no such label.
    - name: labelled-by-an-engine
      expression: >-
        object.metadata.?labels.orValue({}).exists(key, key in ['workflows.argoproj.io/workflow', 'tekton.dev/taskRun']) ||
        object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) && o.kind == 'StatefulSet')
  variables:
    - name: isArgosHelper
      expression: >-
        'workflows.argoproj.io/workflow' in object.metadata.labels &&
        !object.metadata.ownerReferences.exists(o, o.kind == 'TaskRun') &&
        !object.metadata.?annotations[?'workflows.argoproj.io/node-name'].hasValue()
    - name: requests
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([]) + [dyn(object.spec)]).map(c,
          dyn(c).?resources.?requests.orValue({}))
    - name: helperLimit
      expression: {{ toJson $helperLimit | quote }}
  validations:
    # Argo does not try again for its agent's pod. The hook would not have queued a helper that is this small either.
    - expression: >-
        variables.isArgosHelper && !has(object.spec.resourceClaims) &&
        variables.requests.all(each, each.all(name, name in variables.helperLimit &&
          variables.requests.map(r, quantity(string(r[?name].orValue('0'))).asApproximateFloat()).sum() <=
          quantity(variables.helperLimit[name]).asApproximateFloat()))
      reason: Forbidden
      message: >-
        Gangway is not answering, so this pod cannot be queued yet. Its engine will try again, as it does after an
        exceeded quota
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "gangway.name" . }}
  labels:
    {{- include "gangway.labels" . | nindent 4 }}
spec:
  policyName: {{ include "gangway.name" . }}
  validationActions: [Deny]
