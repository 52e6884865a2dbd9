{{- $name := include "gangway.name" . }}
{{- $tlsSecret := include "gangway.tlsSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gangway.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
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
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gangway
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --name={{ $name }}
            - --namespace={{ .Release.Namespace }}
            - --config=/etc/gangway/config/config.yaml
            - --listen=:8443
            - --metrics-listen=:8080
            - --drain-delay={{ .Values.webhooks.drainSeconds }}s
            - --log-level={{ .Values.logLevel }}
            {{- if $tlsSecret }}
            - --tls-dir=/etc/gangway/tls
            {{- end }}
          ports:
            - {name: webhooks, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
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
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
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
