{{/* OpenShift refuses IDs outside the namespace's range, and fills in its own. Elsewhere a volume needs an fsGroup. */}}
{{- define "flotilla-hub.podSecurityContext" -}}
{{- $ids := dict }}
{{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- with .Values.userId }}
{{- $ids = dict "runAsUser" (int64 .) "runAsGroup" (int64 .) "fsGroup" (int64 .) }}
{{- end }}
{{- end }}
{{- range $field, $value := .Values.podSecurityContext }}
{{- $_ := set $ids $field $value }}
{{- end }}
{{- toJson $ids }}
{{- end }}
