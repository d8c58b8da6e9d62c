# This revision fails at the canary and is rolled back. In the demo, the simulated kubelet has its pods crash; a real
# cluster finds no such image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: { app: shop }
spec:
  replicas: 2
  # Kubernetes would otherwise give it ten minutes.
  progressDeadlineSeconds: 4
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: nginx
          image: nginx:bad
