# Runs in production. If that is down for a minute, or the Deployment is unhealthy there for five, staging takes over.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: resilient
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: resilient }
  propagateDeps: true
  failover:
    cluster: { purgeMode: Gracefully }
    application:
      decisionConditions: { tolerationSeconds: 300 }
  placement:
    clusterAffinities:
      - affinityName: primary
        labelSelector: { matchLabels: { env: prod } }
      - affinityName: standby
        labelSelector: { matchLabels: { env: staging } }
    clusterTolerations:
      - { key: cluster.karmada.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: resilient
spec:
  replicas: 2
  selector:
    matchLabels: { app: resilient }
  template:
    metadata:
      labels: { app: resilient }
    spec:
      containers:
        - { name: web, image: 'nginx:1.27' }
