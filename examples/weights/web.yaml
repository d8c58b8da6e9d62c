# Gives each production cluster three replicas for every one that a staging cluster gets.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: weighted
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: weighted }
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided
      replicaDivisionPreference: Weighted
      weightPreference:
        staticWeightList:
          - targetCluster: { labelSelector: { matchLabels: { env: staging } } }
            weight: 1
          - targetCluster: { labelSelector: { matchLabels: { env: prod } } }
            weight: 3
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weighted
spec:
  replicas: 8
  selector:
    matchLabels: { app: weighted }
  template:
    metadata:
      labels: { app: weighted }
    spec:
      containers:
        - { name: web, image: 'nginx:1.27' }
