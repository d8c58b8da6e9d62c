{{- $name := include "flotilla-agent.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flotilla-agent.metadata" . | nindent 2 }}
{{- with .Values.clusterRole }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  # A binding's role cannot change, so another role takes another name.
  name: {{ printf "%s:%s:%s" $.Release.Namespace $name . | quote }}
  labels:
    {{- include "flotilla-agent.selector" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }} }
{{- end }}
