# Sends every ConfigMap labelled `shared: "true"` in its namespace to the production clusters.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: shared-settings
spec:
  resourceSelectors:
    - apiVersion: v1
      kind: ConfigMap
      labelSelector:
        matchLabels: { shared: 'true' }
  placement:
    clusterAffinity:
      labelSelector:
        matchLabels: { env: prod }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: { shared: 'true' }
data:
  log-level: info
