{{/* Short enough for a StatefulSet, whose pods get a longer label. */}}
{{- define "flotilla-hub.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains "flotilla" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "flotilla-hub.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flotilla-hub.metadata" -}}
name: {{ include "flotilla-hub.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "flotilla-hub.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
