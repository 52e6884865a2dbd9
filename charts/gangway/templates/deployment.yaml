{{- $name := include "gangway.name" . }}
{{- $tlsSecret := include "gangway.tlsSecret" . }}
{{- /* Defaults stand here too, because `helm upgrade --reuse-values` leaves out values that the old chart lacked. */}}
{{- $webhooksPort := .Values.webhooks.port | default 8443 }}
{{- $metricsPort := (.Values.metrics).port | default 8080 }}
{{- $podSecurity := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
{{- if eq (int $webhooksPort) (int $metricsPort) }}
{{- fail "webhooks.port and metrics.port must differ" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A replica takes its node's ports, so there may be no node for a new one until an old one has gone.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "gangway.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "gangway.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      priorityClassName: {{ .Values.priorityClassName | default $name }}
      # Long enough to drain, and then to finish a review that came at the last moment.
      terminationGracePeriodSeconds: {{ add .Values.webhooks.drainSeconds .Values.webhooks.timeoutSeconds 20 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.dnsPolicy | default (and .Values.hostNetwork "ClusterFirstWithHostNet") }}
      dnsPolicy: {{ . }}
      {{- end }}
      securityContext:
        {{- mergeOverwrite $podSecurity (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: gangway
          image: {{ include "gangway.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --name={{ $name }}
            - --config=/etc/gangway/config/config.yaml
            - --listen=:{{ $webhooksPort }}
            - --metrics-listen=:{{ $metricsPort }}
            - --drain-delay={{ .Values.webhooks.drainSeconds }}s
            - --log-level={{ .Values.logLevel }}
            {{- if $tlsSecret }}
            - --tls-dir=/etc/gangway/tls
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: webhooks, containerPort: {{ $webhooksPort }}}
            - {name: metrics, containerPort: {{ $metricsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- mergeOverwrite $security (.Values.securityContext | default dict) | toYaml | nindent 12 }}
          # Whole folders: the kubelet does not update a file that is mounted by subPath.
          volumeMounts:
            - {name: config, mountPath: /etc/gangway/config, readOnly: true}
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /etc/gangway/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- if $tlsSecret }}
        - name: tls
          secret: {secretName: {{ $tlsSecret | quote }}}
        {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "gangway.selector" $ | nindent 14 }}
        {{- end }}
      {{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
