apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "gangway.mutatingName" . }}
  {{- include "gangway.configurationMetadata" . | nindent 2 }}
webhooks:
{{- range $mode := list "true" "observe" }}
{{- $hook := dict "root" $ "path" "/mutate" "mode" $mode }}
  # Gates a step and hands it to Kueue, and keeps an engine's helper pods out of the queue.
  - {{- include "gangway.hook" (merge (dict "name" "pods") $hook) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      - name: made-by-an-engine
        expression: >-
          object.metadata.?ownerReferences.orValue([]).exists(o,
            o.apiVersion.startsWith('argoproj.io/') && o.kind == 'WorkflowArtifactGCTask' ||
            o.?controller.orValue(false) && (
              o.apiVersion.startsWith('argoproj.io/') && o.kind == 'Workflow' ||
              o.apiVersion.startsWith('tekton.dev/') && o.kind == 'TaskRun')) ||
          object.metadata.?labels[?'app.kubernetes.io/component'].orValue('') == 'affinity-assistant' &&
          'tekton.dev/pipelineRun' in object.metadata.labels

  # Holds a run that must be admitted as a whole.
  - {{- include "gangway.hook" (merge (dict "name" "runs") $hook) | nindent 4 }}
    rules:
      {{- include "gangway.runRules" "CREATE" | nindent 6 }}
    matchConditions:
      {{- include "gangway.isRun" $ | nindent 6 }}

  # Gives a job the queue and priority of the step that creates it.
  - {{- include "gangway.hook" (merge (dict "name" "jobs") $hook) | nindent 4 }}
    rules:
      {{- include "gangway.jobRules" $ | nindent 6 }}
    matchConditions:
      - name: made-by-a-step-or-held-for-another-queue
        expression: >-
          object.metadata.?ownerReferences.orValue([]).exists(o,
            o.apiVersion.startsWith('argoproj.io/') && o.kind == 'Workflow') ||
          request.userInfo.username.startsWith('system:serviceaccount:' + request.namespace + ':') &&
          has(request.userInfo.extra) && 'authentication.kubernetes.io/pod-uid' in request.userInfo.extra ||
          has(object.metadata.annotations) && 'scheduling.x-k8s.io/suspend' in object.metadata.annotations
{{ end }}
{{- $optional := dict "root" $ "path" "/mutate" "mode" "true" "optional" true }}
  # Removes our gate in the write in which Kueue removes its own, which saves a second write to each pod. It also
  # keeps a waiting pod in the queue of its run.
  - {{- include "gangway.hook" (merge (dict "name" "lift") $optional) | nindent 4 }}
    # Kueue sets `podset` in that write. A match condition would be exact, but costs the API server as much as the call.
    objectSelector:
      matchLabels: {gangway.dev/managed: "true", kueue.x-k8s.io/managed: "true"}
      matchExpressions: [{key: kueue.x-k8s.io/podset, operator: DoesNotExist}]
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}

  # Keeps Kueue from holding quota for the StatefulSet of Tekton's affinity assistant.
  - {{- include "gangway.hook" (merge (dict "name" "helpers") $optional) | nindent 4 }}
    objectSelector:
      matchLabels: {app.kubernetes.io/component: affinity-assistant}
      matchExpressions: [{key: tekton.dev/pipelineRun, operator: Exists}]
    rules:
      - {operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [statefulsets]}

  # Keeps a pod that Kueue is about to delete until its end has been dealt with. Preemption never waits for this hook.
  - {{- include "gangway.hook" (merge (dict "name" "status") $optional) | nindent 4 }}
    objectSelector:
      matchLabels: {gangway.dev/managed: "true"}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status]}
    matchConditions:
      - name: evicted-by-kueue
        expression: >-
          !has(object.metadata.deletionTimestamp) &&
          object.?status.?conditions.orValue([]).exists(c, c.type == 'TerminationTarget')
  # Decides how a step that is being stopped ends. Without an answer, one that exits with 0 would count as succeeded.
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" "true" "name" "ends") | nindent 4 }}
    objectSelector:
      matchLabels: {gangway.dev/managed: "true"}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status]}
    matchConditions:
      # The pod is being stopped. If its end is stored already, the write would undo what we made of that end. If not,
      # the write ends the pod or one more of its containers.
      - name: ends-a-disrupted-pod-or-changes-its-end
        expression: >-
          (has(object.metadata.deletionTimestamp) || object.?status.?conditions.orValue([]).exists(c,
            c.type == 'DisruptionTarget' && c.?reason.orValue('') in ['TerminationByKubelet', 'DeletionByPodGC'])) &&
          (oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed'] ||
           oldObject.metadata.?annotations[?'gangway.dev/ended'].hasValue()
            ? oldObject.metadata.?annotations.orValue({}).exists(key, key in ['gangway.dev/stopped', 'gangway.dev/ended']) &&
              ['phase', 'reason', 'message', 'containerStatuses', 'initContainerStatuses'].exists(field,
                object.status[?field] != oldObject.status[?field])
            : object.?status.?phase.orValue('') in ['Succeeded', 'Failed'] ||
              ['containerStatuses', 'initContainerStatuses'].exists(field,
                object.status[?field].orValue([]).filter(c, c.?state.?terminated.hasValue()).size() >
                oldObject.status[?field].orValue([]).filter(c, c.?state.?terminated.hasValue()).size()))
  # Keeps a run that waits in a queue from being resumed past it, and Tekton from writing back an old copy of our notes.
  - {{- include "gangway.hook" (merge (dict "name" "resume") $optional) | nindent 4 }}
    rules:
      {{- include "gangway.runRules" "UPDATE" | nindent 6 }}
    matchConditions:
      - name: being-resumed-or-overwritten
        expression: >-
          request.resource.resource == 'workflows'
            ? oldObject.?spec.?suspend.orValue(false) && !object.?spec.?suspend.orValue(false)
            : oldObject.?spec.?status.orValue('').endsWith('Pending') && object.?spec.?status.orValue('') == '' ||
              request.?options.?fieldManager.orValue('') == '' &&
              ['gangway.dev/held', 'gangway.dev/ledger', 'gangway.dev/line', 'gangway.dev/waiting'].exists(key,
                object.metadata.?annotations[?key].hasValue() &&
                object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  # Keeps anyone from giving a run a maker, on whose slot it could then run, or another place in the order of submission.
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" "true" "name" "maker") | nindent 4 }}
    rules:
      {{- include "gangway.runRules" "UPDATE" | nindent 6 }}
    matchConditions:
      {{- include "gangway.isRun" $ | nindent 6 }}
      - name: mark-added-or-changed
        expression: >-
          ['gangway.dev/maker', 'gangway.dev/submitted'].exists(key,
            object.metadata.?annotations[?key].hasValue() &&
            object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
