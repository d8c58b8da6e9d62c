# The shop runs on every cluster. A change goes to staging first, and then to half of production at a time.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: shop
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, labelSelector: { matchLabels: { app: shop } } }
  placement: {}
---
apiVersion: flotilla.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: shop
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, labelSelector: { matchLabels: { app: shop } } }
  stages:
    - name: canary
      targetCluster: { labelSelector: { matchLabels: { env: staging } } }
      soakSeconds: 1
    - name: prod
      targetCluster: { labelSelector: { matchLabels: { env: prod } } }
      maxConcurrency: 50%
  progressDeadlineSeconds: 120
  onFailure: Rollback
