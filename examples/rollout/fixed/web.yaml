# The release after the bad one. It reaches every cluster.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: { app: shop }
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: nginx
          image: nginx:1.28
