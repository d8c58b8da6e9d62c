{{- $name := include "flotilla-agent.name" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flotilla-agent.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "flotilla-agent.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "flotilla-agent.selector" . | nindent 8 }}
      # The agent reads its config once, so a new one needs new pods.
      annotations: {{ merge (dict "flotilla.dev/config-hash" (sha256sum .Values.config)) .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      securityContext: {{ include "flotilla-agent.podSecurityContext" . }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: agent
          image: {{ printf "%s:%s" .Values.image.repository (toString (.Values.image.tag | default .Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - agent
            - --config=/etc/flotilla/config
            - --probe-listen=*:8081
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - { name: HTTPS_PROXY, value: {{ quote .Values.httpsProxy }} }
            - { name: NO_PROXY, value: {{ quote .Values.noProxy }} }
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: probes, containerPort: 8081 }
          livenessProbe:
            httpGet: { path: /healthz, port: probes }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: probes }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts:
            - { name: config, mountPath: /etc/flotilla, readOnly: true }
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: config
          secret: { secretName: {{ .Values.existingSecret | default $name | quote }}, defaultMode: 0440 }
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
