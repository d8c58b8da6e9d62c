{{- if and .Values.config .Values.existingSecret }}
{{- fail "Set either config or existingSecret, not both." }}
{{- end }}
{{- if .Values.config }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "flotilla-agent.metadata" . | nindent 2 }}
data:
  config: {{ b64enc .Values.config }}
{{- end }}
