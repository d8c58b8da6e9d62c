# One Deployment for every cluster. Each learns its cluster's name, and production runs more replicas from a mirror.
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata:
  name: tailored
  annotations: { flotilla.dev/variables: 'true' }
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: tailored }
  overrideRules:
    - overriders:
        plaintext:
          - operator: add
            path: /spec/template/spec/containers/0/env
            value: [{ name: CLUSTER, value: '${cluster.name}' }]
    - targetCluster:
        labelSelector:
          matchLabels: { env: prod }
      overriders:
        imageOverrider:
          - { component: Registry, operator: replace, value: mirror.example.com }
        plaintext:
          - { operator: replace, path: /spec/replicas, value: 3 }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: tailored
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: tailored }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tailored
spec:
  replicas: 1
  selector:
    matchLabels: { app: tailored }
  template:
    metadata:
      labels: { app: tailored }
    spec:
      containers:
        - { name: web, image: 'nginx:1.27' }
