# Runs a full copy on two clusters that differ in their `env` label.
# For two regions, write `spreadByField: region` in place of `spreadByLabel: env`.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: spread
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: spread }
  placement:
    spreadConstraints:
      - { spreadByField: cluster, minGroups: 2, maxGroups: 2 }
      - { spreadByLabel: env, minGroups: 2, maxGroups: 2 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: spread
spec:
  replicas: 2
  selector:
    matchLabels: { app: spread }
  template:
    metadata:
      labels: { app: spread }
    spec:
      containers:
        - { name: web, image: 'nginx:1.27' }
