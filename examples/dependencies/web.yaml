# The policy selects the Deployment alone. The ConfigMap goes wherever that does, and arrives first.
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: configured
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: configured }
  propagateDeps: true
  placement:
    clusterAffinity:
      labelSelector: { matchLabels: { env: prod } }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: environment
data:
  LOG_LEVEL: info
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: configured
spec:
  replicas: 2
  selector:
    matchLabels: { app: configured }
  template:
    metadata:
      labels: { app: configured }
    spec:
      containers:
        - name: web
          image: nginx:1.27
          envFrom: [{ configMapRef: { name: environment } }]
