{{- /* What the agent needs to claim its cluster and to see another hub's claim, which a narrower role may lack. */}}
{{- if and .Values.clusterRole (ne .Values.clusterRole "cluster-admin") }}
{{- $name := include "flotilla-agent.name" . }}
{{- $clusterWide := printf "%s:%s-claims" .Release.Namespace $name }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flotilla-agent.metadata" . | nindent 2 }}
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "flotilla-agent.metadata" . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterWide }}
  labels:
    {{- include "flotilla-agent.selector" . | nindent 4 }}
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list] }
  - { apiGroups: [''], resources: [serviceaccounts], verbs: [list] }
  - { apiGroups: [''], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterWide }}
  labels:
    {{- include "flotilla-agent.selector" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterWide }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
