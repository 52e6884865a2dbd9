apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "gangway.mutatingName" . }}
  {{- include "gangway.configurationMetadata" . | nindent 2 }}
webhooks:
  # A new pod has this label only if its author has forged it to get past the policy. That must not work in an outage.
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" "true" "name" "marked-pods") | nindent 4 }}
    objectSelector:
      matchExpressions: [{key: gangway.dev/managed, operator: Exists}]
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      {{- include "gangway.isEnginesPod" $ | nindent 6 }}
{{ range $mode := list "true" "observe" "leaving" }}
{{- $hook := dict "root" $ "path" "/mutate" "mode" $mode "optional" (eq $mode "leaving") }}
  # Gates a step and hands it to Kueue, and keeps an engine's helper pods out of the queue. An engine would fail a step
  # for a failed call, so the policy in outage-policy.yaml refuses the pod in this hook's place.
  - {{- include "gangway.hook" (merge (dict "name" "pods" "guarded" true) $hook) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    matchConditions:
      {{- include "gangway.isEnginesPod" $ | nindent 6 }}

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
  # Labels a namespace that opts out while runs are under way. Without an answer it opts out at once, which is also the
  # way out of an outage.
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" "" "optional" true "name" "namespaces") | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [namespaces]}
    matchConditions:
      - name: opts-out-or-is-leaving
        expression: >-
          oldObject.metadata.?labels[?'gangway.dev/leaving'].hasValue() ||
          oldObject.metadata.?labels[?'gangway.dev/enabled'].orValue('') == 'true' &&
          object.metadata.?labels[?'gangway.dev/enabled'].orValue('') != 'true'

  # Removes our gate in the write in which Kueue removes its own, which saves a second write to each pod. It also
  # keeps a waiting pod in the queue of its run.
  - {{- include "gangway.hook" (merge (dict "name" "lift") $optional) | nindent 4 }}
    # Kueue sets `podset` in that write. A match condition would be exact, but costs the API server as much as the call.
    objectSelector:
      matchLabels: {gangway.dev/managed: "true", kueue.x-k8s.io/managed: "true"}
      matchExpressions: [{key: kueue.x-k8s.io/podset, operator: DoesNotExist}]
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}

{{- range $mode := list "true" "leaving" }}
{{- $optional := merge (dict "mode" $mode) $optional }}
  # Takes over Tekton's default timeout, which would run in the queue. The first call notes that none was written, and
  # the second, after Tekton's own webhook, turns off what that has filled in. Tekton tries again for a TaskRun
  # that is refused in an outage.
  - {{- include "gangway.hook" (dict "root" $ "path" "/timeouts" "mode" $mode "name" "timeouts" "optional" (eq $mode "leaving")) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [tekton.dev], apiVersions: [v1], resources: [pipelineruns, taskruns]}
    matchConditions:
      - name: no-timeout-was-written
        expression: >-
          !object.?spec.?timeout.hasValue() && !object.?spec.?timeouts.?pipeline.hasValue() ||
          object.metadata.?annotations[?'gangway.dev/default-timeout'].orValue('') == 'unset on ' + request.kind.kind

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
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" $mode "name" "ends") | nindent 4 }}
    objectSelector:
      matchLabels: {gangway.dev/managed: "true"}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/status]}
    matchConditions:
      # These follow core/planner/ending.h, and are written so that a pod which ends by itself causes no call.
      #
      # If the pod's end is stored already, the write would undo what we made of that end. If not, the write ends the
      # pod or one more of its containers.
      - name: ends-something-or-changes-our-end
        expression: |-
          oldObject.?status.?phase.orValue('') in ['Succeeded', 'Failed'] ||
          oldObject.metadata.?annotations[?'gangway.dev/ended'].hasValue()
            ? oldObject.metadata.?annotations.orValue({}).exists(key, key in ['gangway.dev/stopped', 'gangway.dev/ended']) &&
              ['phase', 'reason', 'message', 'containerStatuses', 'initContainerStatuses'].exists(field,
                object.status[?field] != oldObject.status[?field])
            : (object.?status.?phase.orValue('') in ['Succeeded', 'Failed'] ||
               ['containerStatuses', 'initContainerStatuses'].exists(field,
                 object.status[?field].orValue([]).filter(c, c.?state.?terminated.hasValue()).size() >
                 oldObject.status[?field].orValue([]).filter(c, c.?state.?terminated.hasValue()).size())) && (
              // A stop has begun: by a deletion, by Gangway or the engine, by Kubernetes, or by the kubelet's kill.
              has(object.metadata.deletionTimestamp) ||
              object.metadata.?annotations[?'gangway.dev/stopped'].hasValue() ||
              object.status.?conditions.orValue([]).exists(c,
                c.type == 'DisruptionTarget' && c.status == 'True' ||
                c.type == 'PodReadyToStartContainers' && c.status == 'False' && object.status.phase == 'Running') ||
              // Or Argo's deadline has passed.
              object.spec.containers[0].?env.orValue([]).exists(e,
                e.name == 'ARGO_DEADLINE' && e.?value.orValue('') > '1' &&
                object.status.?containerStatuses.orValue([]).exists(c,
                  type(c.?state.?terminated.?finishedAt.orValue(null)) == string && c.state.terminated.finishedAt >= e.value)) ||
              // Or the pod has failed, and not by a container's own exit.
              object.status.phase == 'Failed' && object.status.?reason.orValue('') != 'Gangway' && (
                has(object.status.reason) ||
                !['containerStatuses', 'initContainerStatuses'].exists(field, object.status[?field].orValue([]).exists(c,
                  c.?state.?terminated.?exitCode.orValue(0) != 0 &&
                  !c.state.terminated.?reason.orValue('').endsWith('Unknown')))))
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
              ['gangway.dev/held', 'gangway.dev/ledger', 'gangway.dev/line', 'gangway.dev/waiting',
               'gangway.dev/waits'].exists(key,
                object.metadata.?annotations[?key].hasValue() &&
                object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  # Keeps anyone from giving a run a maker, on whose slot it could then run, or another place in the order of submission.
  # It also brings back what `kubectl replace` drops.
  - {{- include "gangway.hook" (dict "root" $ "path" "/mutate" "mode" $mode "name" "maker") | nindent 4 }}
    rules:
      {{- include "gangway.runRules" "UPDATE" | nindent 6 }}
    matchConditions:
      {{- include "gangway.isRun" $ | nindent 6 }}
      - name: mark-added-changed-or-dropped
        expression: >-
          oldObject.metadata.?annotations[?'gangway.dev/submitted'].hasValue() &&
          !object.metadata.?annotations[?'gangway.dev/submitted'].hasValue() &&
          request.?options.?fieldManager.orValue('') != 'gangway' ||
          ['gangway.dev/maker', 'gangway.dev/name', 'gangway.dev/original', 'gangway.dev/submitted',
           'gangway.dev/submitter'].exists(key,
            object.metadata.?annotations[?key].hasValue() &&
            object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
{{- end }}
