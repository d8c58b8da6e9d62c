{{- define "flotilla-agent.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains "flotilla" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "flotilla-agent.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flotilla-agent.metadata" -}}
name: {{ include "flotilla-agent.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "flotilla-agent.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
