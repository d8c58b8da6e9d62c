# Two policies select this ConfigMap. The trial has the higher priority and preempts, so it gets the ConfigMap even if
# the other has claimed it already.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: flags
spec:
  resourceSelectors:
    - { apiVersion: v1, kind: ConfigMap, name: flags }
  placement:
    clusterAffinity:
      labelSelector: { matchLabels: { env: prod } }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: flags-trial
spec:
  priority: 10
  preemption: Always
  resourceSelectors:
    - { apiVersion: v1, kind: ConfigMap, name: flags }
  placement:
    clusterAffinity:
      labelSelector: { matchLabels: { env: staging } }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
data:
  checkout: new
